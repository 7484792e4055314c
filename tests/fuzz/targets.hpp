#pragma once

#include <array>
#include <string_view>

namespace locus::fuzz {

// Each target parses its input and uses the result as the commands do. It throws locus::Error if
// the input is refused. Any other exception is a finding.

void topology(std::string_view input);
void override_file(std::string_view input);
void capture(std::string_view input);
void fabric(std::string_view input);
void plan(std::string_view input);
void rv1(std::string_view input);
void tasks(std::string_view input);
void journal(std::string_view input);
void rank_lines(std::string_view input);
void notations(std::string_view input);
void variables(std::string_view input);

struct Target {
  std::string_view name;  ///< also that of its folder in seeds/
  void (*run)(std::string_view input);
};

/// Formats that one reader tells apart share its function, and differ in their seeds.
inline constexpr std::array targets{Target{"topology_json", topology},
                                    Target{"hwloc_xml", topology},
                                    Target{"nccl_xml", topology},
                                    Target{"smi_text", topology},
                                    Target{"override", override_file},
                                    Target{"capture", capture},
                                    Target{"ibnetdiscover", fabric},
                                    Target{"slurm_topology", fabric},
                                    Target{"plan", plan},
                                    Target{"rv1", rv1},
                                    Target{"tasks", tasks},
                                    Target{"journal", journal},
                                    Target{"rank_lines", rank_lines},
                                    Target{"notations", notations},
                                    Target{"variables", variables}};

}  // namespace locus::fuzz
