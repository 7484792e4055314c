"""Each file of a node is damaged in turn, and may cost only its own fact."""

import json
import os
from fnmatch import fnmatch
from itertools import cycle

import pytest
from captures import write_folder
from checkups import B, healthy

DAMAGES = {
    "missing": lambda path: None,
    "empty": lambda path: path.write_bytes(b""),
    "garbage": lambda path: path.write_bytes(b"\xff\x00-,:\x1b[1m\n\n%s"),
    "huge number": lambda path: path.write_text("9" * 30 + "\n"),
    "folder": lambda path: path.mkdir(),
    "read error": lambda path: path.symlink_to("/proc/self/mem"),
    "endless": lambda path: path.symlink_to("/dev/zero"),
    "fifo": os.mkfifo,
}


def subjects(node):
    """A topology as parts that no one file should affect together."""
    parts = {key: node[key] for key in ("cores", "l3_caches", "packages")}
    parts |= {key: node["system"][key] for key in ("hostname", "cpulist")}
    parts |= {f"node{entry['id']}": entry for entry in node["numa_nodes"]}
    derived = {"id", "network_devices", "runtime_index", "visible_index"}
    for device in node["gpus"] + node["network_devices"]:
        parts[device["pci_bus_id"][-12:]] = {k: v for k, v in device.items() if k not in derived}
    return parts


def may_change(subject, name, device_of):
    owned = {
        "hostname": ["*/hostname"],
        "cores": ["*/thread_siblings_list"],
        "packages": ["*/physical_package_id"],
    }
    if subject in device_of:  # a device's CPUs are those of its node
        return subject in name or any(fnmatch(name, own) for own in device_of[subject])
    return any(fnmatch(name, own) for own in owned.get(subject, [f"*/{subject}/*"]))


@pytest.mark.parametrize(
    "damages",
    [
        ["missing"],
        ["empty"],
        ["garbage"],
        ["huge number"],
        ["folder", "read error", "endless", "fifo"],
    ],
    ids=lambda damages: damages[0],
)
def test_a_damaged_file_costs_only_its_own_fact(locus, damages):
    files = healthy()
    root = write_folder(locus.folder / "node", files)
    whole = locus.json("discover", "--from", root)
    before = subjects(whole)
    device_of = {
        device["pci_bus_id"][-12:]: [f"*/node{device['numa_node']}/*", f"*/{device['name']}"]
        for device in whole["gpus"] + whole["network_devices"]
    }
    # The second slot and the later CPUs are like the first.
    names = [name for name in files if B.host not in name and not fnmatch(name, "*/cpu[1-7]/*")]
    for name, damage in zip(names, cycle(damages)):
        (root / name).unlink()
        DAMAGES[damage](root / name)
        after = subjects(locus.json("discover", "--from", root))
        changed = [key for key in before | after if before.get(key) != after.get(key)]
        assert not [(name, key) for key in changed if not may_change(key, name, device_of)]
        if damage == "garbage":
            check_and_plan(locus, root, name)
        if damage != "missing":
            (os.rmdir if damage == "folder" else os.unlink)(root / name)
        write_folder(root, {name: files[name]})


def check_and_plan(locus, root, name):
    """The plan has a warning, or each GPU that is left has the cores of its own node."""
    checked = locus.run("check", "--from", root, "--format", "json")
    assert checked.returncode == len(json.loads(checked.stdout)["findings"][:1]), name
    plan = locus.json("plan", "--from", root)
    homes = {"0-1,4-5", "2-3,6-7"}
    assert plan["warnings"] or {rank["cpulist"] for rank in plan["ranks"]} == homes, name


def test_cpus_that_no_node_claims_give_a_warning(locus):
    lists = {f"sys/devices/system/node/node{node}/cpulist": "?" for node in (0, 1)}
    root = write_folder(locus.folder / "node", healthy() | lists)
    assert "NUMA node of CPUs 0-7" in locus.json("plan", "--from", root)["warnings"][0]


@pytest.mark.parametrize("file", ["class", "vendor"])
def test_a_device_that_may_be_a_gpu_is_not_dropped_in_silence(locus, file):
    device = {"class": "0x038000", "vendor": "0x8086", "device": "0x0bd5"} | {file: "?"}
    added = {f"sys/bus/pci/devices/0000:f0:00.0/{name}": text for name, text in device.items()}
    root = write_folder(locus.folder / "node", healthy() | added)
    [warning] = locus.json("plan", "--from", root)["warnings"]
    assert "0000:f0:00.0, so a GPU may be missing" in warning
