// plan_node [SOURCE]: says what each rank would get on this node, or on one like example:frontier.

#include <locus/locus.hpp>
#include <unistd.h>

#include <iostream>

int main(int argc, char** argv) try {
  const locus::Topology node =
      argc > 1 ? locus::load_topology({.from = argv[1]}) : locus::discover();
  const locus::Plan plan = locus::make_plan(node, {}, locus::Environment::from_entries(environ));

  for (const std::string& warning : plan.warnings) std::cerr << "warning: " << warning << '\n';
  for (const locus::RankPlan& rank : plan.ranks) {
    std::cout << "rank " << rank.rank << ": CPUs " << rank.cpus.to_list();
    for (const locus::GpuId gpu : rank.gpus) std::cout << ", GPU " << gpu.value;
    for (const std::string& nic : rank.nics) std::cout << ", " << nic;
    std::cout << '\n';
  }
} catch (const locus::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
