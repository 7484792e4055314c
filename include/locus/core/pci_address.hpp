#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace locus {

struct PciAddress {
  std::uint32_t domain = 0;
  std::uint8_t bus = 0;
  std::uint8_t device = 0;
  std::uint8_t function = 0;

  /// `0000:3b:00.0` in either case, with a domain of any width or none.
  static std::optional<PciAddress> parse(std::string_view text);

  /// As sysfs writes it: `0000:3b:00.0`.
  std::string to_string() const;
  /// As NVML writes it: `00000000:3B:00.0`.
  std::string to_nvml_string() const;

  auto operator<=>(const PciAddress&) const = default;
};

}  // namespace locus
#pragma GCC visibility pop
