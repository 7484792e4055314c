// The flags that several commands take.
#pragma once

#include "cli/arguments.hpp"
#include "config/settings.hpp"
#include "locus/discover/source.hpp"
#include "options/request_options.hpp"

namespace locus::cli {

/// `--from` and `--override`.
void add_source_flags(Arguments& arguments, const Environment& environment, Source& source);

void add_ranks_flag(Arguments& arguments, std::optional<unsigned>& ranks, unsigned most,
                    const std::string& help);
void add_cpus_flag(Arguments& arguments, std::optional<CpuSet>& cpus, const std::string& help);

void add_nics_flag(Arguments& arguments, NicFilter& filter);
void add_output_flag(Arguments& arguments, std::optional<std::string>& path);

void add_tuning_flag(Arguments& arguments, std::optional<std::string>& path);

/// Each with a value.
void add_flags(Arguments& arguments, const std::vector<Option>& options);

void add_placement_flags(Arguments& arguments, PlanRequest& request,
                         RequestOption::Scope user = RequestOption::Scope::plans);

/// After parsing: gives the options that no flag has set their configured defaults.
void take_defaults(Arguments& arguments, Source& source, PlanRequest* request = nullptr,
                   RequestOption::Scope user = RequestOption::Scope::plans,
                   const std::optional<NodeIdentity>& node = {});

/// After that, in a command that starts ranks: obeys and answers `locus compare`.
void take_variant(const Arguments& arguments, const Environment& environment, PlanRequest& request);

/// Whether a flag replaces an inherited memory policy. A default does not.
bool names_memory(const Arguments& arguments);

/// For a command that takes the whole node: warns if a launcher has started several copies of it
/// here.
Warnings warnings_if_one_of_many(const Environment& environment, std::string_view consequence);

}  // namespace locus::cli
