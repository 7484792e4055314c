#include "cli/tuning_flag.hpp"

namespace locus::cli {

TuningFlag::TuningFlag(Arguments& arguments) {
  arguments.text("--tuning", "FILE", file_,
                 "Set the variables that this table gives for the node\nand the job's shape");
}

void TuningFlag::add_shape_flags(Arguments& arguments) {
  arguments.number("--job-nodes", given_.nodes, 1, limits::hosts,
                   "The job's number of nodes, for --tuning");
  arguments.number("--job-size", given_.size, 1, limits::ranks,
                   "The job's number of ranks, for --tuning");
}

void TuningFlag::apply(const Topology& topology, const Environment& environment, Plan& plan) const {
  if (file_) tune_job(*file_, topology, environment, plan);
}

void TuningFlag::apply(const Situation& situation, Plan& plan) const {
  if (file_) tune_own_row(*file_, situation, given_, plan);
}

}  // namespace locus::cli
