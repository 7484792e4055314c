// The kinds of warning. `locus explain` and the manual show these texts.
#pragma once

#include <array>
#include <string_view>

namespace locus {

struct WarningKind {
  std::string_view id;
  std::string_view cause;
  std::string_view remedy;
};

inline constexpr auto warning_kinds = std::to_array<WarningKind>({
    {"cores-shared",
     "Ranks share cores. There are more ranks than cores, or the ranks cannot know each other's "
     "GPUs and all keep the job's CPUs. Or a rank has too few cores for `--spare-cores`.",
     "Ask the launcher for more cores, as with `srun -c N` or `--whole`, or start fewer ranks. Let "
     "every rank see all of the job's GPUs."},
    {"cores-far", "A rank's cores lie far from its GPU, or on several NUMA nodes.",
     "Ask for cores beside the GPUs, as with `srun --gres-flags=enforce-binding`. Drop your own "
     "CPU list, or lower `--cores-per-rank`."},
    {"cores-idle", "The plan leaves NUMA nodes idle, usually because they have no GPU.",
     "If the job needs more cores, pass `--domain neighbours` or `--domain package`. Otherwise "
     "nothing is wrong."},
    {"cpus-left-out", "`--cpus` names CPUs that this process may not use.",
     "Name only CPUs that the job holds; `locus show` lists them."},
    {"cpus-isolated", "The node has isolated CPUs, over which the kernel does not spread threads.",
     "To use them, start locus on them with `taskset`, and pass `--pin-threads`."},
    {"launcher-binding",
     "The ranks keep the CPUs that their launcher gave them, because locus cannot tell the job's "
     "CPUs, or whether you asked for that binding.",
     "To have locus choose, turn the launcher's binding off with the flag that the warning names."},
    {"binding-incomplete",
     "The kernel has refused a binding or a memory policy, or the binding came too late for a "
     "thread or a library.",
     "In Python, call `locus.bind()` before other imports, or use `locus exec`. In Docker, memory "
     "policies need `--cap-add SYS_NICE`."},
    {"rank-guessed",
     "The launcher does not tell the local rank, or the number of ranks on the node.",
     "Pass `--local-rank` and `--local-size`."},
    {"not-placed",
     "locus could not place this rank, and has started it as it would run without locus.",
     "Mend the cause that the warning names. Until then the rank may share cores and GPUs."},
    {"default-unmet",
     "A default from a configuration file or `LOCUS_OPTIONS` could not be read or met, so the rank "
     "was placed without it.",
     "Run `locus config` on that node. It shows each default and its file."},
    {"claimed",
     "Another job or rank holds GPUs or cores that this one would have had, or a GPU lies outside "
     "the job's claim.",
     "See who holds them with `locus ps`. To wait for free ones, start the job with `locus "
     "claim`."},
    {"many-copies",
     "A launcher has started, several times on one node, a command that takes the whole node.",
     "Under a launcher, use `locus exec` in place of `locus run`. Start `locus tasks` once, "
     "without the launcher."},
    {"launcher-inside",
     "`locus exec` stands before a launcher, so it places the launcher and not its ranks.",
     "Write `locus exec --` directly before your program, as in `srun locus exec -- ./app`. "
     "torchrun then also needs `--no-python`."},
    {"gpu-mask", "An inherited GPU mask is faulty, or can be read in several ways.",
     "Correct the variable or unset it. Naming GPUs by UUID is never ambiguous."},
    {"gpus-idle", "Some of the visible GPUs serve no rank.",
     "Start more ranks, or check `--gpu-ranks` and the CPUs that the job holds."},
    {"gpu-cgroup",
     "Each rank has a device cgroup of its own, so ranks cannot use NVLink or GPU IPC between "
     "them.",
     "Ask Slurm for `--gpus-per-node` in place of `--gpus-per-task`."},
    {"gpu-driver", "A GPU's driver or management library is missing, or fails.",
     "Run `locus check`, which names the GPU and the remedy."},
    {"gpu-lost", "A GPU has fallen off the bus, and is left out of plans.",
     "Tell the node's administrator. The GPU needs a reset, or the node a reboot."},
    {"locality-unknown", "The firmware gives no NUMA node for a GPU, so its cores are a guess.",
     "Update the BIOS, or state the node with `--override`."},
    {"nic-unusable", "A GPU's nearest NIC is down, so a farther one serves it.",
     "Run `locus check`, which names the port and the remedy."},
    {"nic-guessed", "The node hides which NIC is nearest to a GPU, as many virtual machines do.",
     "In a cloud, set `NCCL_TOPO_FILE` to the vendor's file. On Grace-Blackwell, have root save "
     "`locus discover`, and pass that as `--override`."},
    {"rails-crossed",
     "Ranks with the same local rank use NICs of different rails on different hosts, so their "
     "traffic crosses more switches.",
     "Look for a port that is down or a missing card, with `locus check --fleet`."},
    {"cray-nic-policy",
     "MPICH_OFI_NIC_POLICY=NUMA holds each rank to one NUMA node, because Cray MPICH aborts a rank "
     "that spans several.",
     "Unset the variable to let locus write the NIC map, or start a rank for each NUMA node."},
    {"nccl-file", "An NCCL topology file does not fit this node.",
     "Point `NCCL_TOPO_FILE` at the file for this type of machine, or set it to an empty value."},
    {"source-incomplete", "The source lacks facts, or shows only a part of the node.",
     "Use a snapshot, which `locus snapshot` takes on the node itself."},
    {"other-machine", "What is shown or judged may not be the machine that you meant.",
     "Run the command on that machine, or name it with `--from` or `--host`."},
    {"hosts-differ",
     "Other hosts are planned on the CPUs that this process may use here, although the job may "
     "hold others there.",
     "Use `locus exec`, which plans on each node, or ask for whole nodes."},
    {"export-inexact",
     "The output format cannot hold all facts, so locus has made some up or left them out.",
     "Keep locus's own JSON where you need all of them. To enforce a whole plan, use `locus "
     "exec`."},
    {"fabric-incomplete", "The file that describes the switches lacks hosts or cables.",
     "Write it again, straight into a file. If each rail is a subnet, join their dumps."},
    {"no-tuning", "No entry of the tuning table matches this node and job.",
     "Add an entry for the signature that the warning prints."},
    {"leftovers", "Processes have outlived the ranks that started them.",
     "Have the script `wait` for its background work."},
    {"node-lost",
     "A worker of `locus tasks` is gone. Its tasks are queued again, and its node gets no more.",
     "The run needs nothing from you. The launcher's log may tell what happened to the node."},
    {"journal-damaged", "A journal has lines that cannot be read.",
     "Nothing needs doing: their tasks run again."},
    {"stored", "A file that locus 0.1 has written holds this warning, without an id.",
     "Write the file again to get the id."},
});

}  // namespace locus
