// Each command declares its flags, parses them, does its work and returns the exit status.
#pragma once

#include "cli/arguments.hpp"
#include "locus/core/environment.hpp"

namespace locus::cli {

int discover_command(Arguments& arguments, const Environment& environment);
int show_command(Arguments& arguments, const Environment& environment);
int check_command(Arguments& arguments, const Environment& environment);
int report_command(Arguments& arguments, const Environment& environment);
int plan_command(Arguments& arguments, const Environment& environment);
int run_command(Arguments& arguments, const Environment& environment);
int exec_command(Arguments& arguments, const Environment& environment);
int claim_command(Arguments& arguments, const Environment& environment);
int compare_command(Arguments& arguments, const Environment& environment);
int explain_command(Arguments& arguments, const Environment& environment);
int config_command(Arguments& arguments, const Environment& environment);
int ps_command(Arguments& arguments, const Environment& environment);
int tasks_command(Arguments& arguments, const Environment& environment);
int fabric_command(Arguments& arguments, const Environment& environment);
int groups_command(Arguments& arguments, const Environment& environment);
int distances_command(Arguments& arguments, const Environment& environment);
int nic_command(Arguments& arguments, const Environment& environment);
int snapshot_command(Arguments& arguments, const Environment& environment);
int rv1_encode_command(Arguments& arguments, const Environment& environment);
int rv1_decode_command(Arguments& arguments, const Environment& environment);

}  // namespace locus::cli
