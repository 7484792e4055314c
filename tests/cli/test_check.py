"""`locus check` on a node: each fault, what only looks like it, and what cannot be read."""

import pytest
from captures import folder, switch_config
from checkups import (
    AMD,
    NVIDIA,
    OPEN,
    A,
    B,
    Slot,
    adapter,
    changed,
    check,
    check_node,
    healthy,
    iommu,
    link,
    pcie_function,
    port,
    saved,
    with_nvml,
    without,
)


def memory(node, kib):
    return folder(f"sys/devices/system/node/node{node}", meminfo=f"Node {node} MemTotal: {kib} kB")


def allowed(cpus, nodes="0-1"):
    return folder("proc/self", status=f"Cpus_allowed_list:\t{cpus}\nMems_allowed_list:\t{nodes}")


def amd_gpu(slot, busy=0):
    files = without(f"nvidia/gpus/0000:{slot.bus}") | folder(slot.gpu, gpu_busy_percent=busy)
    return files | pcie_function(slot.gpu, 0x0380, AMD, slot.node)


ACS_ON = {f"{A.nic_port}/config": switch_config()}
NO_PEERMEM = without("nvidia_peermem")
OPEN_DRIVER = NO_PEERMEM | folder("proc/driver/nvidia", version=OPEN)
GUEST = folder("proc", cpuinfo="processor\t: 0\nflags\t\t: fpu hypervisor lm")
GRACE = folder(A.root, vendor=hex(NVIDIA)) | folder(B.root, vendor=hex(NVIDIA))
NO_NICS = without("0000:14:00.0", "0000:24:00.0", "infiniband")
ONE_NIC = without("0000:24:00.0", "mlx5_1")
SECOND_CARD = f"{A.host}/0000:10:02.0"
FLAT_AMD = amd_gpu(A) | amd_gpu(B)
ONE_NODE = without("system/node/node1") | folder("sys/devices/system/node/node0", cpulist="0-7")
SXM = folder(A.gpu, device="0x2330") | folder(B.gpu, device="0x2330")
NO_LOCALITY = {f"{path}/numa_node": "-1\n" for path in (A.gpu, A.nic, B.gpu, B.nic)}

# The change, and a part of each finding's evidence.
FAULTS = {
    "narrow GPU": (link(A.gpu, 2.5, 8), {"pcie-link-degraded": "2.5 GT/s x8, but both ends"}),
    "narrower than its twin": (link(A.nic, width=8), {"pcie-link-degraded": "16 GT/s x8"}),
    "a quarter of the lanes": (
        link(A.nic, width=4) | link(B.nic, width=4),
        {"pcie-link-degraded": "x4"},
    ),
    "narrow modules": (
        SXM | link(A.gpu, width=8) | link(B.gpu, width=8),
        {"pcie-link-degraded": "x8"},
    ),
    "off the bus": (
        {f"{A.gpu}/current_link_width": "63", f"{A.gpu}/config": b"\xff" * 64},
        {"gpu-lost": "GPU 0 (0000:13:00.0) fell off"},
    ),
    "slow NIC": (link(B.nic, 8), {"pcie-link-degraded": "serves mlx5_1 (0000:24:00.0)"}),
    "slow uplink": (link(A.switch, 8), {"pcie-link-degraded": "0000:10:01.0 to 0000:11:00.0"}),
    "busy GPU": (amd_gpu(A, 99) | link(A.gpu, 8), {"pcie-link-degraded": "8 GT/s x16"}),
    "ACS": (ACS_ON, {"acs-redirect": "at port 0000:12:01.0"}),
    "IOMMU": (iommu(A.gpu, "DMA-FQ"), {"iommu-translation": "DMA-FQ for GPU 0"}),
    "no peer memory": (NO_PEERMEM, {"gpudirect-missing": "proprietary"}),
    "dead port": (
        port(B.nic, "mlx5_1", up=False),
        {"port-down": "mlx5_1 (0000:24:00.0) is down", "gpu-without-near-nic": "of GPU 1;"},
    ),
    "no subnet manager": (
        {f"{s.nic}/infiniband/mlx5_{s.node}/ports/1/state": "2: INIT" for s in (A, B)},
        {"port-down": "no subnet manager"},
    ),
    "slow port": (
        port(B.nic, "mlx5_1", rate="100 Gb/sec (4X EDR)"),
        {"port-slow": "runs at 100 Gb/s, but mlx5_0"},
    ),
    "one lane": (
        ONE_NIC | port(A.nic, "mlx5_0", rate="50 Gb/sec (1X HDR)"),
        {"port-slow": "single lane"},
    ),
    "NICs on one side": (
        ONE_NIC | adapter(SECOND_CARD, "mlx5_2", 0),
        {"gpu-without-near-nic": "the nearest is mlx5_"},
    ),
    "no locality": (NO_LOCALITY, {"locality-missing": "GPU 1 (0000:23:00.0), mlx5_0"}),
    "interleaved": (ONE_NODE | NO_LOCALITY, {"locality-missing": "2 packages appear as one"}),
    "no memory": (memory(1, 0), {"numa-node-without-memory": "node 1 has CPUs 2-3,6-7"}),
    "far CPUs": (allowed("0-1"), {"cpuset-misses-gpu": "its GPU 1 are 2-3,6-7"}),
    "far memory": (allowed("0-7", "1"), {"cpuset-misses-gpu": "its GPU 0 is on node 0"}),
}
HARMLESS = {
    "nothing": {},
    "older slot": link(A.root, 8, 8, "max") | link(A.switch, 8, 8),
    "older card": link(A.nic, 8, 8, "max") | link(A.nic, 8, 8),
    "inside an AMD GPU": FLAT_AMD | folder(A.gpu_port, vendor=hex(AMD)) | link(A.gpu, 2.5, 1),
    "IOMMU passes through": iommu(A.gpu, "identity"),
    "dma-buf": OPEN_DRIVER,
    "older peer module": NO_PEERMEM | folder("sys/kernel/mm/memory_peers/nv_mem", version=1),
    "no RDMA": NO_NICS | NO_PEERMEM | ACS_ON,
    "second port": adapter(A.nic[:-1] + "1", "mlx5_2", 0, up=False),
    "spare card": adapter(SECOND_CARD, "mlx5_2", 0, up=False),
    "storage card": adapter(SECOND_CARD, "mlx5_2", 0, rate="100 Gb/sec (4X EDR)"),
    "one package": ONE_NODE | NO_LOCALITY | without("topology/"),
    "node without CPUs": memory(2, 0),
    "a CPU near each GPU": allowed("1-2"),
}
# The change, what it leaves unchecked, and a part of the reason.
UNREADABLE = {
    "idle GPU": (link(A.gpu, 2.5), "pcie-link-degraded", "idle"),
    "no link": (link(A.nic, 2.5, 255), "pcie-link-degraded", "0000:14:00.0"),
    "guest": (GUEST | link(A.nic, 2.5, 1) | ACS_ON, "acs-redirect", "virtual machine"),
    "no root": ({f"{A.nic_port}/config": switch_config()[:64]}, "acs-redirect", "root"),
    "Grace": (GRACE | iommu(A.gpu, "DMA") | link(A.gpu, 2.5, 1), "iommu-translation", "Grace"),
    "POWER": (iommu(A.gpu, "unknown"), "iommu-translation", "1 device"),
    "partial capture": (without("sys/module"), "gpudirect-missing", "modules"),
    "old kernel": (
        OPEN_DRIVER | folder("proc/sys/kernel", osrelease="4.18.0-513.el8"),
        "gpudirect-missing",
        "distribution",
    ),
    "one card for all": (ONE_NIC, "gpu-without-near-nic", "by design"),
    "slots wired x8": (link(A.gpu, width=8) | link(B.gpu, width=8), "pcie-link-degraded", "wired"),
    "no NUMA folder": (without("system/node"), "locality-missing", "may lack the nodes"),
    "no NUMA files": (without("numa_node"), "locality-missing", "does not tell"),
    "no memory at all": (memory(0, 0) | memory(1, 0), "numa-node-without-memory", "sizes"),
    "no ids": (
        without(f"{A.nic}/device", f"{B.nic}/device") | port(B.nic, "mlx5_1", rate="100 Gb/sec"),
        "port-slow",
        "no twin",
    ),
    "AMD": (FLAT_AMD, "gpu-lost", "NVIDIA"),
    "no sizes": (without("meminfo"), "numa-node-without-memory", "sizes"),
}


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_is_found_with_its_evidence(locus, case):
    change, expected = FAULTS[case]
    findings = check_node(locus, change).findings
    assert findings.keys() == expected.keys()
    for fault, evidence in expected.items():
        assert evidence in findings[fault]


@pytest.mark.parametrize("case", HARMLESS)
def test_a_healthy_node_has_no_findings(locus, case):
    assert check_node(locus, HARMLESS[case]).findings == {}


@pytest.mark.parametrize("case", UNREADABLE)
def test_what_cannot_be_judged_is_not_checked(locus, case):
    change, fault, reason = UNREADABLE[case]
    report = check_node(locus, change)
    assert report.findings == {}
    assert reason in report.not_checked[fault]


def test_a_whole_capture_lacks_only_nvml(locus):
    assert check_node(locus, {}).not_checked.keys() == {
        "gpu-lost",
        "gpu-driver-mismatch",
        "nvlink-down",
    }


@pytest.mark.parametrize("name", ["dgx-h100", "frontier", "gh200-quad"])
def test_the_examples_are_healthy_as_far_as_they_tell(locus, name):
    report = check(locus, "--from", f"example:{name}")
    assert report.findings == {}
    assert "acs-redirect" in report.not_checked


def test_a_snapshot_gives_the_same_report(locus):
    report = check_node(locus, ACS_ON | NO_PEERMEM | link(B.nic, 8) | iommu(A.gpu, "DMA"))
    locus.text("snapshot", "--from", "node.tar", "-o", "copy.tar.gz")
    assert len(report.findings) == 4
    assert check(locus, "--from", "copy.tar.gz") == report


@pytest.mark.parametrize(
    ("gpus", "fault", "evidence"),
    [
        (["links=switch,switch", "links=switch,down"], "nvlink-down", "has 1 NVLink up, but GPU"),
        (["links=switch,switch", "links=down,down"], "nvlink-down", "has 0 NVLinks up"),
        (["", "handle=15"], "gpu-lost", "lost 1 GPU"),
        (["", "handle=999"], "gpu-lost", "lost 1 GPU"),
        (["init=18"], "gpu-driver-mismatch", "differ in version"),
    ],
)
def test_nvml_shows_a_fault(locus, gpus, fault, evidence):
    assert evidence in check(locus, env=with_nvml(locus, *gpus)).findings[fault]


@pytest.mark.parametrize(
    ("links", "doubtful"),
    [
        (["switch,switch"] * 2, False),
        (["down,down"] * 2, True),
        (["0000:f1:00.0,down", "0000:f0:00.0,down"], True),
        (["0000:f1:00.0", "0000:f0:00.0", "down"], True),
    ],
    ids=["all up", "no bridge", "links to spare", "a third card"],
)
def test_links_that_may_be_unused_by_design_are_no_fault(locus, links, doubtful):
    report = check(locus, env=with_nvml(locus, *(f"links={ends}" for ends in links)))
    assert not {"nvlink-down", "gpu-lost", "gpu-driver-mismatch"} & report.findings.keys()
    assert ("by design" in report.not_checked.get("nvlink-down", "")) == doubtful


CUDA, ROCR, HIP = (f"{runtime}_VISIBLE_DEVICES" for runtime in ("CUDA", "ROCR", "HIP"))
CONFLICT, ABSENT, FAR = "gpu-mask-conflict", "transport-nic-absent", "transport-nic-far"


@pytest.mark.parametrize(
    ("change", "env", "fault", "evidence"),
    [
        ({}, {CUDA: "0,0"}, CONFLICT, "hides every GPU"),
        ({}, {CUDA: "6,7"}, CONFLICT, "selects none"),
        ({}, {ROCR: "0"}, CONFLICT, "no GPU of this node obeys"),
        ({}, {"SLURM_JOB_GPUS": "1"}, CONFLICT, "grants 1 GPU, but this process sees GPUs 0-1"),
        (FLAT_AMD, {ROCR: "1", CUDA: "1", "SLURM_STEP_GPUS": "1"}, CONFLICT, f"what {ROCR}='1'"),
        (FLAT_AMD, {HIP: "0", CUDA: "1"}, CONFLICT, "differs from"),
        ({}, {"UCX_NET_DEVICES": "mlx5_0:1,mlx5_1:1,mlx5_7:1"}, ABSENT, "'mlx5_7:1' is not on"),
        ({}, {"UCX_NET_DEVICES": "mlx5_0:2"}, ABSENT, "no active port"),
        ({}, {"NCCL_IB_HCA": "=mlx5"}, ABSENT, "'mlx5' is not on"),
        ({}, {"NCCL_SOCKET_IFNAME": "eth,ib"}, ABSENT, "'eth' is not on"),
        ({}, {"HFI_UNIT": "0"}, ABSENT, "HFI_UNIT='0'"),
        (HARMLESS["spare card"], {"NVSHMEM_HCA_LIST": "mlx5_2"}, ABSENT, "link down"),
        ({}, {"NCCL_IB_HCA": "mlx5_0"}, FAR, "nearest to GPU 1;"),
        ({}, {"NCCL_IB_HCA": "^=mlx5_0"}, FAR, "nearest to GPU 0;"),
        (allowed("2-3"), {CUDA: "", "UCX_NET_DEVICES": "mlx5_0:1"}, FAR, "to CPUs 2-3;"),
    ],
)
def test_a_jobs_variables_are_at_fault(locus, change, env, fault, evidence):
    findings = check_node(locus, change, env=env).findings
    assert findings.keys() == {fault}
    assert evidence in findings[fault]


@pytest.mark.parametrize(
    ("change", "env"),
    [
        ({}, {CUDA: "1", ROCR: "1", "SLURM_STEP_GPUS": "1", "UCX_NET_DEVICES": "mlx5_1:1"}),
        (FLAT_AMD, {ROCR: "1", HIP: "0", CUDA: "0"}),
        (allowed("0-1"), {CUDA: "0"}),
        (allowed("2-3"), {CUDA: "0,1", "LOCUS_LOCAL_RANK": "1", "UCX_NET_DEVICES": "mlx5_1:1"}),
        ({}, {"NCCL_IB_HCA": "mlx5", "UCX_NET_DEVICES": "all", "NCCL_SOCKET_IFNAME": "eth,lo"}),
        ({}, {"NCCL_IB_HCA": "^mlx5_9", "OMPI_MCA_btl_tcp_if_include": "10.0.0.0/8"}),
    ],
)
def test_a_jobs_variables_are_sound(locus, change, env):
    assert check_node(locus, change, env=env).findings == {}


def test_a_guest_has_no_finding_when_saved(locus):
    guest = saved(locus, changed(GUEST | ONE_NODE | NO_LOCALITY))
    for form in ("json", "hwloc"):
        locus.text("discover", "--from", guest, "--format", form, "-o", "copy")
        assert check(locus, "--from", "copy").findings == {}


# What nvidia-smi prints in a job that holds half of the healthy node.
ONE_JOB = "GPU0 mlx5_0 CPU Affinity NUMA Affinity\nGPU0 X PXB 0-1 0\nmlx5_0 PXB X\n"


@pytest.mark.parametrize(
    ("env", "gap"),
    [
        ({CUDA: "GPU-1"}, CONFLICT),
        ({CUDA: "1"}, CONFLICT),
        ({"NCCL_IB_HCA": "mlx5_1"}, ABSENT),
        ({"FI_CXI_DEVICE_NAME": "cxi0"}, ABSENT),
    ],
)
def test_a_partial_description_cannot_show_that_a_name_is_wrong(locus, env, gap):
    report = check(locus, "--from", "-", stdin=ONE_JOB, env=env)
    assert (report.findings, gap in report.not_checked) == ({}, True)


@pytest.mark.parametrize("env", [{CUDA: "GPU-1"}, {CUDA: "MIG-1"}, {"SLURM_JOB_GPUS": "1"}])
def test_a_description_without_the_drivers_view_cannot_judge_a_mask(locus, env):
    node = locus.text("discover", "--from", saved(locus, changed(without("proc/driver"))))
    report = check(locus, "--from", "-", stdin=node, env=env)
    assert (report.findings, CONFLICT in report.not_checked) == ({}, True)


def test_a_folder_that_cannot_be_listed_hides_no_name(locus):
    change = without("sys/class/infiniband/") | {"sys/class/infiniband": "no folder"}
    report = check_node(locus, change, env={"NCCL_IB_HCA": "mlx5_0"})
    assert (report.findings, ABSENT in report.not_checked) == ({}, True)


def test_a_partial_description_is_not_unlike_its_node(locus):
    sources = [saved(locus, healthy()), locus.file("smi.txt", ONE_JOB)]
    for ours, good in (sources, sources[::-1]):
        report = check(locus, "--from", ours, "--expect", good)
        assert report.findings == {}
        assert "may list only some devices" in report.not_checked["unlike-expected"]


@pytest.mark.parametrize("name", ["dgx-h100", "frontier", "gh200-quad"])
@pytest.mark.parametrize("form", ["json", "hwloc", "nccl"])
def test_a_node_is_not_unlike_its_own_file(locus, name, form):
    source = f"example:{name}"
    locus.text("discover", "--from", source, "--format", form, "-o", "copy")
    assert check(locus, "--from", "copy", "--expect", source).findings == {}


def test_a_description_cannot_show_that_an_interface_is_absent(locus):
    report = check(locus, "--from", "example:dgx-h100", env={"NCCL_SOCKET_IFNAME": "bond0"})
    assert (report.findings, ABSENT in report.not_checked) == ({}, True)


@pytest.mark.parametrize(
    ("change", "evidence"),
    [
        (without("0000:23:00.0"), "the expected GPU 1 (0000:23:00.0) is missing"),
        (adapter(SECOND_CARD, "mlx5_2", 0), "mlx5_2 (0000:10:02.0) is extra"),
        (memory(1, 7 << 20), "NUMA node 1: memory is 7"),
        (folder("sys/devices/system/cpu", online="0-3"), "number of CPUs is 4, expected 8"),
        (link(A.gpu, width=8), "GPU 0 (0000:13:00.0): PCIe width is 8, expected 16"),
        (port(A.nic, "mlx5_0", rate="100 Gb/sec"), "rate in Gb/s is 100, expected 200"),
        (port(A.nic, "mlx5_0", up=False), "number of ports up is 0, expected 1"),
        (folder(B.gpu, numa_node=0), "NUMA node is 0, expected 1"),
        (folder(B.gpu, device="0x20b0"), "PCI id is 10de:20b0, expected 10de:740f"),
    ],
)
def test_a_node_differs_from_the_expected_one(locus, change, evidence):
    report = check_node(locus, change, "--expect", saved(locus, healthy(), "good.tar"))
    assert evidence in report.findings["unlike-expected"]


def test_twins_may_differ_in_names_addresses_masks_and_reserved_memory(locus):
    twin = healthy(Slot(0, 5), Slot(1, 4)) | folder("proc/sys/kernel", hostname="n2")
    twin = saved(locus, twin | memory(0, (8 << 20) - 100_000) | allowed("0"), "twin.tar")
    locus.text("discover", "--from", twin, "-o", "twin.json", env={CUDA: "0"})
    for good in (twin, "twin.json"):
        assert check_node(locus, link(A.gpu, 2.5), "--expect", good).findings == {}


def test_the_expected_node_tells_which_links_should_be_up(locus):
    good, bad = (with_nvml(locus, *[f"links=switch,{end}"] * 2) for end in ("switch", "down"))
    locus.text("snapshot", "-o", "good.tar.gz", env=good)
    findings = check(locus, "--expect", "good.tar.gz", env=bad).findings
    assert "number of GPU links is 1, expected 2" in findings["unlike-expected"]


def test_the_text_fits_the_width_and_gives_evidence_effect_and_remedy(locus):
    done = locus.run("check", "--from", saved(locus, changed(ACS_ON)), env={"COLUMNS": "50"})
    lines = done.stdout.splitlines()
    assert (done.returncode, lines[2], lines[-1]) == (
        1,
        "acs-redirect (warning)",
        "1 finding; 3 not checked.",
    )
    assert max(map(len, lines)) <= 50
    for part in ("0000:12:01.0", "Effect:", "Remedy:", "Not checked:"):
        assert part in done.stdout


def test_ignored_findings_leave_the_report_and_the_status(locus):
    report = check_node(locus, ACS_ON | NO_PEERMEM, "--ignore", "acs-redirect,gpudirect-missing")
    assert report.findings == {}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--ignore", "acs"], "acs-redirect"),
        (["--expect", "gone.json"], "gone.json"),
        (["--from", "-", "--expect", "-"], "both"),
        (["--pid", "12x"], "'12x' is no process id"),
        (["--pid", "4194305"], "no process 4194305"),
    ],
)
def test_bad_input_is_refused(locus, flags, message):
    assert message in locus.refusal(2, "check", *flags)


@pytest.mark.parametrize(
    ("setting", "bypassed"),
    [
        ("NCCL_IB_HCA=^mlx5", True),
        ("NCCL_IB_HCA=^=mlx5_1", False),
        ("UCX_NET_DEVICES=mlx5_2:1", True),
        ("NCCL_IB_DISABLE=1", True),
        ("NCCL_IB_DISABLE=0", False),
        ("NCCL_P2P_DISABLE=1", True),
        ("UCX_TLS=tcp,sm", True),
        ("UCX_TLS=rc_x,tcp", False),
        ("UCX_TLS=^tcp", False),
    ],
)
def test_a_variable_that_bypasses_the_fabric_or_the_links(locus, setting, bypassed):
    env = dict([setting.split("=", 1)])
    done = locus.run("check", "--from", "example:dgx-h100", env=env)
    assert ("transport-bypassed" in done.stdout, done.returncode) == (bypassed, int(bypassed))
