"""`locus check --expect`: a node against a known-good one."""

import pytest
from captures import folder
from checkups import (
    ONE_JOB,
    SECOND_CARD,
    A,
    B,
    Slot,
    adapter,
    allowed,
    check,
    check_node,
    healthy,
    link,
    memory,
    port,
    saved,
    with_nvml,
    without,
)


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
    locus.text("discover", "--from", twin, "-o", "twin.json", env={"CUDA_VISIBLE_DEVICES": "0"})
    for good in (twin, "twin.json"):
        assert check_node(locus, link(A.gpu, 2.5), "--expect", good).findings == {}


def test_the_expected_node_tells_which_links_should_be_up(locus):
    good, bad = (with_nvml(locus, *[f"links=switch,{end}"] * 2) for end in ("switch", "down"))
    locus.text("snapshot", "-o", "good.tar.gz", env=good)
    findings = check(locus, "--expect", "good.tar.gz", env=bad).findings
    assert "number of GPU links is 1, expected 2" in findings["unlike-expected"]
