"""`locus check` on peers without a NIC, error counters, governors, subnets and drivers."""

import pytest
from captures import folder, switch_config
from checkups import (
    NVIDIA,
    SECOND_CARD,
    A,
    B,
    Slot,
    adapter,
    check,
    check_node,
    iommu,
    pcie_function,
    without,
)
from machines.files import relative

NO_NICS = without("0000:14:00.0", "0000:24:00.0", "infiniband")
PEER = NO_NICS | pcie_function(A.nic, 0x0302, NVIDIA, 0)
PEER |= folder(
    "proc/driver/nvidia/gpus/0000:14:00.0",
    information="Model: A100\nGPU UUID: GPU-9\nDevice Minor: 2",
)
ACS_ON = {f"{A.gpu_port}/config": switch_config()}
LAPTOP = NO_NICS | without("topology/") | folder("sys/class/dmi/id", chassis_type=10)
ALL_CPUS = range(8)
NO_DRIVER = without("nvidia/gpus/0000:23")


def port_of(slot):
    return f"{slot.nic}/infiniband/mlx5_{slot.node}/ports/1"


def counters(slot, **counts):
    return folder(f"{port_of(slot)}/counters", **counts)


def subnet(port, prefix="fe80:0000:0000:0000", manager="0x1", key="0xffff"):
    files = folder(f"{port}/gids", **{"0": f"{prefix}:0c42:a103:0017:0001"})
    return files | folder(port, sm_lid=manager) | folder(f"{port}/pkeys", **{"0": key})


def subnets(**second):
    return subnet(port_of(A)) | subnet(port_of(B), **second)


def governor(name, driver="acpi-cpufreq", cpus=ALL_CPUS, **more):
    files = {}
    for cpu in cpus:
        path = f"sys/devices/system/cpu/cpu{cpu}/cpufreq"
        files |= folder(path, scaling_governor=name, scaling_driver=driver, **more)
    return files


def driver(path, name):
    target = f"sys/bus/pci/drivers/{name}"
    return relative(f"{path}/driver", target) | folder(target, bind="")


# The change, the finding, a part of its evidence, and its devices.
FAULTS = {
    "ACS between GPUs": (PEER | ACS_ON, "acs-redirect", "port 0000:12:00.0", ["gpu0", "gpu1"]),
    "IOMMU between GPUs": (NO_NICS | iommu(B.gpu, "DMA"), "iommu-translation", "GPU 1", ["gpu1"]),
    "bad cable": (
        counters(B, symbol_error=4711, link_downed=12, port_rcv_errors=1),
        "port-errors",
        "has counted symbol_error 4711, link_downed 12",
        ["mlx5_1"],
    ),
    "bad riser": (
        folder(A.root, aer_dev_correctable="BadTLP 900\nNonFatalErr 20\nTOTAL_ERR_COR 920"),
        "pcie-errors",
        "0000:10:01.0 has counted 900 corrected",
        ["gpu0", "mlx5_0"],
    ),
    "fatal error": (
        folder(B.gpu, aer_dev_fatal="SDES 1\nTOTAL_ERR_FATAL 1"),
        "pcie-errors",
        "1 uncorrected",
        ["gpu1"],
    ),
    "lowest clock": (
        governor("performance") | governor("powersave", cpus=[2, 3]),
        "cpu-power-saving",
        "of CPUs 2-3 is powersave",
        [],
    ),
    "prefers power": (
        governor("powersave", "intel_pstate", energy_performance_preference="power"),
        "cpu-power-saving",
        "preference power",
        [],
    ),
    "two prefixes": (
        subnets(prefix="fec0:0000:0000:0001"),
        "subnet-mismatch",
        "on mlx5_1",
        ["mlx5_0", "mlx5_1"],
    ),
    "two managers": (subnets(manager="0x2a"), "subnet-mismatch", "LID 42", ["mlx5_0", "mlx5_1"]),
    "two partitions": (
        subnets(key="0x8012"),
        "partition-mismatch",
        "key 0x0012 on mlx5_1",
        ["mlx5_0", "mlx5_1"],
    ),
    "no driver": (NO_DRIVER, "gpu-without-driver", "but has no driver", ["gpu1"]),
    "nouveau": (NO_DRIVER | driver(B.gpu, "nouveau"), "gpu-without-driver", "nouveau", ["gpu1"]),
}
HARMLESS = {
    "peers": PEER,
    "a switch's reboot": counters(A, link_downed=2, symbol_error=3),
    "congestion": counters(A, port_xmit_discards=9000, port_xmit_wait=10**12),
    "probing": folder(
        A.nic,
        aer_dev_correctable="RxErr 4\nNonFatalErr 500\nTOTAL_ERR_COR 504",
        aer_dev_nonfatal="UnsupReq 7\nTOTAL_ERR_NONFATAL 7",
    ),
    "follows the load": governor(
        "powersave", "intel_pstate", energy_performance_preference="balance_performance"
    ),
    "schedutil": governor("schedutil"),
    "laptop": LAPTOP | governor("powersave"),
    "a limited member": subnets(key="0x7fff"),
    "storage subnet": subnets()
    | adapter(SECOND_CARD, "mlx5_2", 0, rate="100 Gb/sec (4X EDR)")
    | subnet(f"{SECOND_CARD}/infiniband/mlx5_2/ports/1", manager="0x9"),
    "passed to a guest": NO_DRIVER | driver(B.gpu, "vfio-pci"),
    "a display": NO_DRIVER | driver(B.gpu, "nouveau") | folder(B.gpu, **{"class": "0x030000"}),
}


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_is_found_on_the_node_and_in_its_snapshot(locus, case):
    change, fault, evidence, devices = FAULTS[case]
    report = check_node(locus, change)
    locus.text("snapshot", "--from", "node.tar", "-o", "copy.tar.gz")
    for each in (report, check(locus, "--from", "copy.tar.gz")):
        assert each.findings.keys() == {fault}
        assert evidence in each.findings[fault]
        assert each.devices[fault] == devices


@pytest.mark.parametrize("case", HARMLESS)
def test_what_only_looks_like_a_fault_is_none(locus, case):
    assert check_node(locus, HARMLESS[case]).findings == {}


def test_a_second_subnet_does_not_hide_a_partition_within_the_first(locus):
    third = Slot(1, 3)
    files = {path.replace("mlx5_1", "mlx5_2"): text for path, text in third.files().items()}
    files |= relative("sys/class/infiniband/mlx5_2", f"{third.nic}/infiniband/mlx5_2")
    files |= subnet(f"{third.nic}/infiniband/mlx5_2/ports/1", "fec0:0000:0000:0001", key="0x8003")
    assert check_node(locus, files | subnets()).findings.keys() == {"subnet-mismatch"}
    found = check_node(locus, files | subnets(key="0x8002")).findings
    assert found.keys() == {"subnet-mismatch", "partition-mismatch"}
    assert "mlx5_2" not in found["partition-mismatch"]
