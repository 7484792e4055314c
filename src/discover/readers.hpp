// A reader for each part of a node. Each adds to the facts of those above it here.
#pragma once

#include <optional>
#include <vector>

#include "os/pci.hpp"

namespace locus {

/// The least quota of the process's cgroup and its ancestors, in CPUs; version 1 or 2.
std::optional<double> read_cpu_quota(const FileTree& tree);

/// The online CPUs, cores, L3s and packages. `running` are known to be online.
void read_cpus(const FileTree& tree, const CpuSet& running, NodeFacts& facts);
CpuSet read_efficiency_cpus(const FileTree& tree, const std::vector<CpuSet>& cores);
void read_numa_nodes(const FileTree& tree, NodeFacts& facts);
void read_nics(const FileTree& tree, std::vector<PciFunction> functions, bool this_machine,
               NodeFacts& facts);

/// These need the GPUs too.
void read_memory_kinds(const FileTree& tree, NodeFacts& facts);
void find_management_ports(const FileTree& tree, NodeFacts& facts);
void pair_data_direct(const FileTree& tree, std::vector<PciFunction> functions, NodeFacts& facts);

bool is_empty_gid(std::string_view gid);
unsigned gid_slots_worth_reading(const Nic& nic);

}  // namespace locus
