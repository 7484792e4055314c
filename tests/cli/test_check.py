"""`locus check` on a node: each fault, what only looks like it, and what cannot be read."""

import pytest
from captures import folder, switch_config
from checkups import (
    AMD,
    FLAT_AMD,
    NVIDIA,
    OPEN,
    SECOND_CARD,
    A,
    B,
    adapter,
    allowed,
    amd_gpu,
    changed,
    check,
    check_node,
    iommu,
    link,
    memory,
    port,
    saved,
    with_nvml,
    without,
)

ACS_ON = {f"{A.nic_port}/config": switch_config()}
NO_PEERMEM = without("nvidia_peermem")
OPEN_DRIVER = NO_PEERMEM | folder("proc/driver/nvidia", version=OPEN)
GUEST = folder("proc", cpuinfo="processor\t: 0\nflags\t\t: fpu hypervisor lm")
GRACE = folder(A.root, vendor=hex(NVIDIA)) | folder(B.root, vendor=hex(NVIDIA))
NO_NICS = without("0000:14:00.0", "0000:24:00.0", "infiniband")
ONE_NIC = without("0000:24:00.0", "mlx5_1")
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


def test_a_guest_has_no_finding_when_saved(locus):
    guest = saved(locus, changed(GUEST | ONE_NODE | NO_LOCALITY))
    for form in ("json", "hwloc"):
        locus.text("discover", "--from", guest, "--format", form, "-o", "copy")
        assert check(locus, "--from", "copy").findings == {}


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
