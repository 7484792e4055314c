// What `locus compare` asks of the ranks of one run, in LOCUS_OPTIONS.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "locus/core/environment.hpp"
#include "locus/model/plan.hpp"

namespace locus {

/// Each holds the variant's own flags once more, and wins over LOCUS_OPTIONS. Open MPI's mpirun
/// and `srun --export` pass on only variables with their own prefix.
inline constexpr std::array variant_variables{"OMPI_LOCUS_VARIANT", "SLURM_LOCUS_VARIANT"};

struct VariantWish {
  bool is_unbound = false;             ///< `--unbound`
  std::optional<std::string> receipt;  ///< `--receipt NAME`: where to say that it has arrived

  /// Unbound, only the GPU mask is left, without which many programs would not work.
  void narrow(Enforcement& enforcement) const {
    if (is_unbound) enforcement.cpu = enforcement.memory = enforcement.nic = false;
  }
};

/// Nothing is wished for if LOCUS_OPTIONS is faulty; read_settings reports that.
VariantWish variant_wish(const Environment& environment);

}  // namespace locus
