"""`locus check` on fabric NICs that cannot be used: whose fault it is, and who needs them."""

import pytest
from checkups import (
    MELLANOX,
    SECOND_CARD,
    A,
    B,
    adapter,
    check,
    check_node,
    pcie_function,
    port,
    without,
)
from machines.files import device, folder, relative

DEVICE_NODES = folder("dev", nvidiactl="", nvidia0="", nvidia1="")
ID = "nic-unusable"


def driver(path, name="mlx5_core"):
    target = f"sys/bus/pci/drivers/{name}"
    return relative(f"{path}/driver", target) | folder(target, bind="")


def uverbs(*slots, nodes=True):
    files = dict(DEVICE_NODES)
    for slot in slots:
        name = f"uverbs{slot.node}"
        files |= device(slot.nic, "infiniband_verbs", name, ibdev=f"mlx5_{slot.node}")
        files |= folder("dev/infiniband", **{name: ""}) if nodes else {}
    return files


def ethernet(slot):
    files = port(slot.nic, f"mlx5_{slot.node}", layer="Ethernet")
    return files | folder(slot.nic, **{"class": "0x020000"})


def module(name):
    return folder(f"sys/module/{name}", refcnt=0)


BOUND = driver(A.gpu, "nvidia") | driver(A.nic)
BARE = without("mlx5_1")
ROCE = ethernet(A) | ethernet(B)
NO_UPPER_HALF = without("mlx5_") | BOUND | driver(B.nic) | module("mlx5_core")
FAULTS = {
    "one without uverbs": (uverbs(A), "mlx5_1 (0000:24:00.0) has no uverbs device", 1),
    "ib_uverbs is not loaded": (uverbs(), "has no uverbs device", 2),
    "the same on RoCE": (ROCE | uverbs(), "has no uverbs device", 2),
    "one without a driver": (BARE | BOUND, "0000:24:00.0 has no driver", 1),
    "the same for RoCE": (
        ethernet(A) | BARE | BOUND | folder(B.nic, **{"class": "0x020000"}),
        "0000:24:00.0 has no driver",
        1,
    ),
    "none has a driver": (without("mlx5_") | driver(A.gpu, "nvidia"), "has no driver", 2),
    "mlx5_ib is not loaded": (NO_UPPER_HALF, "mlx5_ib is not loaded", 2),
}
EXCUSED = {
    "a container without device nodes": uverbs(A, B, nodes=False),
    "another network namespace": BARE | BOUND | driver(B.nic),
    "a namespace without any": NO_UPPER_HALF | module("mlx5_ib"),
    "passed to a guest": BARE | BOUND | driver(B.nic, "vfio-pci"),
    "a capture without drivers": BARE,
    "a capture without uverbs": uverbs() | module("ib_uverbs"),
    "a spare without a driver": BOUND | pcie_function(SECOND_CARD, 0x0207, MELLANOX, 0),
    "a spare without uverbs": uverbs(A, B) | adapter(SECOND_CARD, "mlx5_2", 0),
}


@pytest.mark.parametrize("case", FAULTS)
def test_a_rail_without_its_driver_is_found_on_the_node_and_in_a_fleet(locus, case):
    change, evidence, count = FAULTS[case]
    report = check_node(locus, change)
    locus.text("snapshot", "--from", "node.tar", "--anonymize", "-o", "copy.tar.gz")
    for each in (report, check(locus, "--fleet", "copy.tar.gz")):
        assert evidence in each.findings[ID]
        assert len(each.findings[ID].splitlines()) == count
    assert locus.run("check", "--from", "node.tar", "--fail-on", "error").returncode == 1


@pytest.mark.parametrize("case", EXCUSED)
def test_what_is_hidden_or_spare_is_not_checked(locus, case):
    report = check_node(locus, EXCUSED[case])
    assert (ID in report.findings, ID in report.not_checked) == (False, True)


def test_working_nics_get_no_remark(locus):
    report = check_node(locus, uverbs(A, B) | BOUND)
    assert ID not in report.findings | report.not_checked
