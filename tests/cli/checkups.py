"""A healthy node's files, the changes that tests make to them, and `locus check`'s report."""

import json
from dataclasses import dataclass
from typing import Any

from captures import processors, switch_config, tar_of
from machines.files import device, folder, function, link, port, relative

NVIDIA, MELLANOX, BROADCOM, INTEL, AMD = 0x10DE, 0x15B3, 0x1000, 0x8086, 0x1002
PROPRIETARY = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.15"
OPEN = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  550.54.15"


def pcie_function(path: str, kind: int, vendor: int, node: int) -> dict:
    return function(path, kind, vendor, node) | link(path) | link(path, end="max")


def adapter(path: str, name: str, node: int, **state: Any) -> dict:
    files = pcie_function(path, 0x0207, MELLANOX, node) | port(path, name, **state)
    return files | device(path, "infiniband", name, node_guid=f"0c42:a103:0017:000{node}")


def iommu(path: str, kind: str) -> dict:
    group = "sys/kernel/iommu_groups/7"
    return relative(f"{path}/iommu_group", group) | folder(group, type=kind)


@dataclass
class Slot:
    """A PCIe switch with a GPU and a NIC. Its buses are `bus`0 to `bus`4."""

    node: int
    bus: int

    def __post_init__(self) -> None:
        self.host = f"sys/devices/pci0000:{self.bus}0"
        self.root = f"{self.host}/0000:{self.bus}0:01.0"
        self.switch = f"{self.root}/0000:{self.bus}1:00.0"
        self.gpu_port, self.nic_port = (f"{self.switch}/0000:{self.bus}2:0{n}.0" for n in (0, 1))
        self.gpu = f"{self.gpu_port}/0000:{self.bus}3:00.0"
        self.nic = f"{self.nic_port}/0000:{self.bus}4:00.0"

    def files(self) -> dict:
        files = pcie_function(self.root, 0x0604, INTEL, self.node)
        files[f"{self.root}/config"] = switch_config()
        for bridge in (self.switch, self.gpu_port, self.nic_port):
            files |= pcie_function(bridge, 0x0604, BROADCOM, self.node)
            files[f"{bridge}/config"] = switch_config()[:0x146].ljust(4096, b"\0")  # ACS is off
        information = f"Model: A100\nGPU UUID: GPU-{self.bus}\nDevice Minor: {self.node}"
        driver = f"proc/driver/nvidia/gpus/0000:{self.bus}3:00.0"
        files |= pcie_function(self.gpu, 0x0302, NVIDIA, self.node)
        files |= folder(driver, information=information)
        return files | adapter(self.nic, f"mlx5_{self.node}", self.node)


A, B = Slot(0, 1), Slot(1, 2)


def healthy(*slots: Slot) -> dict:
    """CPUs 0-1,4-5 are on node 0, and 2-3,6-7 on node 1."""
    files = processors() | folder("proc/sys/kernel", hostname="n1", osrelease="6.1.0-18-amd64")
    files |= folder("sys/module/nvidia", refcnt=1) | folder("sys/module/nvidia_peermem", refcnt=0)
    files |= folder("proc/driver/nvidia", version=PROPRIETARY)
    files |= device("sys/devices/virtual", "net", "lo", mtu=65536)
    for slot in slots or (A, B):
        files |= slot.files()
    return files


def without(*parts: str) -> dict:
    """A change that removes each file whose path holds one of these."""
    return {path: None for path in healthy() if any(part in path for part in parts)}


def memory(node, kib):
    return folder(f"sys/devices/system/node/node{node}", meminfo=f"Node {node} MemTotal: {kib} kB")


def allowed(cpus, nodes="0-1"):
    return folder("proc/self", status=f"Cpus_allowed_list:\t{cpus}\nMems_allowed_list:\t{nodes}")


def amd_gpu(slot, busy=0):
    files = without(f"nvidia/gpus/0000:{slot.bus}") | folder(slot.gpu, gpu_busy_percent=busy)
    return files | pcie_function(slot.gpu, 0x0380, AMD, slot.node)


SECOND_CARD = f"{A.host}/0000:10:02.0"
FLAT_AMD = amd_gpu(A) | amd_gpu(B)
# What nvidia-smi prints in a job that holds half of the healthy node.
ONE_JOB = "GPU0 mlx5_0 CPU Affinity NUMA Affinity\nGPU0 X PXB 0-1 0\nmlx5_0 PXB X\n"


def changed(change: dict) -> dict:
    return {path: text for path, text in (healthy() | change).items() if text is not None}


@dataclass
class Report:
    """The evidence and the reasons, joined by id."""

    findings: dict[str, str]
    not_checked: dict[str, str]
    devices: dict[str, list[str]]


def check(locus: Any, *flags: Any, **options: Any) -> Report:
    done = locus.run("check", *flags, "--format", "json", **options)
    assert done.stdout, done.stderr
    document = json.loads(done.stdout)
    assert done.returncode == (1 if document["findings"] else 0)
    assert all(finding["effect"] and finding["remedy"] for finding in document["findings"])

    def by_id(entries: list[dict], key: str) -> dict[str, str]:
        ids = {entry["id"] for entry in entries}
        return {id_: "\n".join(e[key] for e in entries if e["id"] == id_) for id_ in ids}

    findings = document["findings"]
    devices = {finding["id"]: finding["devices"] for finding in findings}
    return Report(by_id(findings, "evidence"), by_id(document["not_checked"], "reason"), devices)


def saved(locus, files, name="node.tar"):
    (locus.folder / name).write_bytes(tar_of(files))
    return name


def check_node(locus, change, *flags, **options):
    return check(locus, "--from", saved(locus, changed(change)), *flags, **options)


def with_nvml(locus: Any, *gpus: str) -> dict[str, str]:
    """The environment in which this machine has these stand-in GPUs, on buses f0, f1 and so on."""
    script = ";".join(f"pci=0000:f{n}:00.0 uuid=GPU-{n} {gpu}" for n, gpu in enumerate(gpus))
    standins = locus.binary.parents[1] / "tests/standins"
    return {"LD_LIBRARY_PATH": str(standins), "LOCUS_STANDIN_NVML": script}
