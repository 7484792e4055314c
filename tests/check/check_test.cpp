// What the command's own tests cannot stage without GPUs, threads or a second user.

#include "check/check.hpp"

#include <gmock/gmock.h>

#include "support/machine.hpp"

namespace locus::check {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using testing::Pair;

auto remark_on(std::string_view id) { return Field(&Remark::rule, Field(&Rule::id, id)); }

/// Node 0 has CPUs 0-3 and 8-11, and GPU 0.
RunningProcess process_on(std::string_view cpus, unsigned pid = 1) {
  return {.pid = pid,
          .main_mask = test::cpus(cpus),
          .in_own_cgroup = true,
          .environment = Environment{{"CUDA_VISIBLE_DEVICES", ""}},
          .private_bytes = std::map<NumaId, std::uint64_t>{}};
}

Report audit_of(const std::vector<RunningProcess>& processes,
                GpuVendor vendor = GpuVendor::nvidia) {
  test::Machine machine = test::gpu_machine(2, vendor);
  for (unsigned index = 0; index < 2; ++index) {
    machine.facts.gpus[index].minor = index;
    machine.facts.gpus[index].runtime_order = index + 2;
  }
  Report report;
  processes_family.run({{machine.build()}, {}, processes}, report);
  return report;
}

TEST(CheckPeers, AnIommuMattersOnlyToGpusThatNoLinkJoins) {
  test::Machine machine;
  machine.add_switch(0, 2, 0);
  NodeHealth health;
  for (const Gpu& gpu : machine.facts.gpus)
    health.functions[gpu.at.address.value_or(PciAddress{}).to_string()].iommu_type = "DMA";
  const auto findings = [&] {
    Report report;
    gpudirect_family.run({{machine.build(), health}, {}}, report);
    return report.findings;
  };
  EXPECT_THAT(findings(), ElementsAre(remark_on("iommu-translation")));
  machine.facts.gpu_links.push_back({.from = GpuId{0}, .to = GpuId{1}});
  EXPECT_THAT(findings(), IsEmpty());
}

TEST(CheckProcesses, CountsWorkerThreadsButNotAnUnboundHelper) {
  RunningProcess threaded = process_on("0");
  for (const char* mask : {"0", "1", "0-15"})
    threaded.threads.push_back({.pid = threaded.pid, .mask = test::cpus(mask)});
  EXPECT_THAT(audit_of({threaded, process_on("1", 2)}).findings,
              ElementsAre(remark_on("cores-shared")));
  EXPECT_THAT(audit_of({threaded, process_on("2", 2)}).findings, IsEmpty());
}

TEST(RunningProcess, HasTheMemoryPolicyOfItsFirstMapping) {
  const auto spelled = [](std::string_view numa_maps) {
    const MemoryBinding memory = memory_binding_in(numa_maps);
    return memory.policy + " " + memory.nodes.to_list();
  };
  EXPECT_EQ(spelled("400000 default file=/a:1\n500000 bind:1"), "local ");
  EXPECT_EQ(spelled("400000 bind=static:0,2 file=/a"), "strict 0,2");
  EXPECT_EQ(spelled("400000 prefer (many):0-1 file=/a"), "preferred 0-1");
  EXPECT_EQ(spelled("400000 weighted interleave:0-3"), "interleave 0-3");
  EXPECT_EQ(spelled(""), "unknown ");
}

TEST(CheckProcesses, TakesAnOpenGpuAsUsedOnlyIfItIsTheOnlyOne) {
  RunningProcess process = process_on("0");
  process.environment = Environment{};
  process.device_nodes = std::set<std::string>{"/dev/nvidiactl", "/dev/nvidia1"};
  EXPECT_THAT(audit_of({process}).findings, ElementsAre(remark_on("gpu-far")));
  process.device_nodes->insert("/dev/nvidia0");
  EXPECT_THAT(audit_of({process}).not_checked, ElementsAre(remark_on("gpu-far")));
}

TEST(CheckProcesses, DoubtsNvmlAboutAProcessThatHasNotOpenedTheGpu) {
  RunningProcess process = process_on("0");
  process.cuda_gpus = {test::gpu_machine().build().gpus().back().at.address.value()};
  process.device_nodes = std::set<std::string>{};
  EXPECT_THAT(audit_of({process}).findings, IsEmpty());
  process.device_nodes = std::set<std::string>{"/dev/nvidia0", "/dev/nvidia1"};
  EXPECT_THAT(audit_of({process}).findings, ElementsAre(remark_on("gpu-far")));
}

TEST(CheckProcesses, FindsAnAmdGpuByItsQueues) {
  RunningProcess process = process_on("0");
  process.kfd_nodes = {3};
  EXPECT_THAT(audit_of({process}, GpuVendor::amd).findings, ElementsAre(remark_on("gpu-far")));
}

TEST(CheckProcesses, DoesNotResolveTheIndicesOfAnotherCgroup) {
  RunningProcess process = process_on("4");
  process.environment = Environment{{"CUDA_VISIBLE_DEVICES", "0"}};
  process.in_own_cgroup = false;
  EXPECT_THAT(audit_of({process}).findings, IsEmpty());
  EXPECT_THAT(audit_of({process}).not_checked, ElementsAre(remark_on("gpu-far")));
}

TEST(CheckProcesses, LeavesAnotherUsersGpuAndPagesUnchecked) {
  EXPECT_THAT(audit_of({{.pid = 1, .main_mask = test::cpus("0")}}).not_checked,
              ElementsAre(remark_on("gpu-far"), remark_on("pages-far")));
}

TEST(CheckProcesses, ToleratesAFewFarPages) {
  const auto findings_with = [](std::uint64_t near_mib, std::uint64_t far_mib) {
    RunningProcess process = process_on("0");
    process.private_bytes =
        std::map<NumaId, std::uint64_t>{{NumaId{0}, near_mib << 20U}, {NumaId{1}, far_mib << 20U}};
    return audit_of({process}).findings;
  };
  EXPECT_THAT(findings_with(500, 500), ElementsAre(remark_on("pages-far")));
  EXPECT_THAT(findings_with(950, 50), IsEmpty());
  EXPECT_THAT(findings_with(1, 8), IsEmpty());
}

TEST(PrivateBytes, CountHugePagesButNoFiles) {
  EXPECT_THAT(
      private_bytes_in(
          "1000 default file=/lib/libc.so anon=1 mapped=90 N3=90 kernelpagesize_kB=4\n"
          "2000 prefer (many):0-1 heap anon=3 dirty=3 N0=1 N1=2 kernelpagesize_kB=4\n"
          "3000 bind:2 file=/anon_hugepage\\040(deleted) huge anon=1 N2=1 kernelpagesize_kB=2048\n"
          "4000 default\n"),
      ElementsAre(Pair(NumaId{0}, 4096), Pair(NumaId{1}, 8192), Pair(NumaId{2}, 2U << 20U)));
}

/// Two GPUs of this name on bare metal, each with this answer from NVML.
Node node_answering(const std::string& name, NvmlGpu answer, std::uint16_t device = 0x20b5) {
  test::Machine machine = test::gpu_machine();
  for (Gpu& gpu : machine.facts.gpus) {
    gpu.name = name;
    gpu.at.ids = PciIds{0x0302, 0x10de, device};
  }
  Node node{machine.build(), NodeHealth{}, NvmlAnswers{.status = nvml::success}};
  for (const Gpu& gpu : node.topology.gpus()) {
    answer.address = gpu.at.address.value();
    node.nvml->gpus.push_back(answer);
  }
  return node;
}

std::vector<Remark> findings_of(const Family& family, const Node& node) {
  Report report;
  family.run({node, {}}, report);
  return report.findings;
}

TEST(CheckGpus, ExpectsLinksOfSolderedGpusOnly) {
  const NvmlGpu dark{.inactive_links = 12};
  EXPECT_THAT(findings_of(gpus_family, node_answering("A100-SXM4-80GB", dark)),
              ElementsAre(remark_on("nvlink-down"), remark_on("nvlink-down")));
  EXPECT_THAT(findings_of(gpus_family, node_answering("A100 80GB PCIe", dark)), IsEmpty());
}

TEST(CheckGpus, KnowsModulesWithoutSxmInTheirNames) {
  const NvmlGpu dark{.inactive_links = 18};
  const auto count = [&](const std::string& name, std::uint16_t device) {
    return findings_of(gpus_family, node_answering(name, dark, device)).size();
  };
  EXPECT_EQ(count("NVIDIA H100 80GB HBM3", 0), 2U);
  EXPECT_EQ(count("", 0x2335), 2U);
  EXPECT_EQ(count("NVIDIA B200", 0x2901), 2U);
  EXPECT_EQ(count("NVIDIA H200 NVL", 0x233b), 0U);
  EXPECT_EQ(count("NVIDIA GH200 480GB", 0x2342), 0U);
}

TEST(CheckPcieLinks, ExpectsFullSpeedOfAGpuThatNvmlCallsBusy) {
  const auto findings_at = [](unsigned busy_percent) {
    Node node = node_answering("A100", {.busy_percent = busy_percent});
    const Attachment& at = node.topology.gpus().front().at;
    const PciHealth slowed{.current = {8, 16}, .most = {16, 16}};
    node.health = NodeHealth{
        .functions = {{at.address.value().to_string(), slowed}, {at.pci_path.back(), slowed}}};
    return findings_of(pcie_family, node);
  };
  EXPECT_THAT(findings_at(95), ElementsAre(remark_on("pcie-link-degraded")));
  EXPECT_THAT(findings_at(0), IsEmpty());
}

}  // namespace
}  // namespace locus::check
