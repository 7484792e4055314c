"""`discover --format hwloc`, judged by hwloc's own tools."""

import json
import os
import subprocess

import pytest
from tools import installed

EXAMPLES = ["dgx-h100", "frontier", "gh200-quad"]
MATRIX = """\
GPU0 GPU1 mlx5_0 mlx5_1 CPU Affinity NUMA Affinity
GPU0 X NV2 SYS PIX 0-3 0
GPU1 NV2 X PIX SYS 4-7 1
mlx5_0 SYS PIX X SYS
mlx5_1 PIX SYS SYS X
"""


def hwloc(tool, file, *arguments, libxml="0"):
    """Fails on any warning, with all of hwloc's checks on."""
    strict = {"HWLOC_XML_VERBOSE": "1", "HWLOC_DEBUG_CHECK": "1", "HWLOC_HIDE_ERRORS": "0"}
    done = subprocess.run(
        [installed(tool), "-i", file, *arguments],
        env={"PATH": os.environ["PATH"], "HWLOC_LIBXML": libxml} | strict,
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stderr == ""
    return done.stdout.strip()


def export(locus, source, *arguments):
    locus.text("discover", "--from", source, *arguments, "--format", "hwloc", "-o", "node.xml")
    return locus.folder / "node.xml"


def through_lstopo(locus, file, libxml="0"):
    arguments = ("--disallowed", "--whole-io", "--of", "xml")
    return locus.file("again.xml", hwloc("lstopo-no-graphics", file, *arguments, libxml=libxml))


def ranks(locus, *source):
    return locus.json("plan", "--from", *source)["ranks"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_hwloc_counts_and_places_things_as_locus_does(locus, name):
    found = locus.json("discover", "--from", f"example:{name}")
    file = export(locus, f"example:{name}")
    for kind, key in [("package", "num_packages"), ("core", "num_cores"), ("pu", "num_cpus")]:
        assert int(hwloc("hwloc-calc", file, "-N", kind, "all")) == found["system"][key]
    gpu = found["gpus"][-1]
    cpus = hwloc("hwloc-calc", file, "--po", "-I", "pu", f"pci={gpu['pci_bus_id'][4:]}")
    assert sorted(map(int, cpus.split(","))) == gpu["cpu_affinity"]["cores"]


@pytest.mark.parametrize("name", EXAMPLES)
def test_plans_distances_and_links_survive_lstopo(locus, name):
    source = f"example:{name}"
    again = through_lstopo(locus, export(locus, source))
    assert ranks(locus, again) == ranks(locus, source)
    before, after = (locus.json("discover", "--from", one) for one in (source, again))
    assert after["numa_nodes"] == before["numa_nodes"]
    for link in before["gpu_links"] + after["gpu_links"]:
        link.pop("count", None)
    assert after["gpu_links"] == before["gpu_links"]


def test_pins_unusable_devices_and_allowed_sets_survive(locus):
    node = locus.json("discover", "--from", "example:dgx-h100")
    node["system"] |= {"allowed_cpulist": "0-99", "allowed_memory_nodes": [0]}
    site = {
        "gpus": [
            {"id": 0, "cpu_affinity": {"cpulist": "1-7"}, "network_devices": ["mlx5_3"]},
            {"id": 1, "memory_binding": [0], "network_devices": []},
            {"id": 7, "unusable": 'runs at > 90 °C & "hums" <b>'},
        ],
        "network_devices": [{"name": "mlx5_4", "unusable": True}],
    }
    source = (locus.file("node.json", json.dumps(node)), "--override")
    source += (locus.file("site.json", json.dumps(site)),)
    for libxml in "01":
        again = through_lstopo(locus, export(locus, *source), libxml)
        assert ranks(locus, again) == ranks(locus, *source)


def test_what_is_made_up_for_a_matrix_is_said(locus):
    source = locus.file("smi", MATRIX)
    said = locus.run("discover", "--from", source, "--format", "hwloc").stderr
    assert "made up" in said
    assert "25 GB/s" in said
    assert ranks(locus, through_lstopo(locus, export(locus, source))) == ranks(locus, source)


def test_a_source_that_hwloc_cannot_hold_is_refused(locus):
    arguments = ("discover", "--from", "-", "--format", "hwloc")
    no_cpus = MATRIX.replace("0-3", "N/A").replace("4-7", "N/A")
    assert "names no CPUs" in locus.refusal(1, *arguments, stdin=no_cpus)
    node = locus.json("discover", "--from", "-", stdin=MATRIX) | {"l3_caches": ["2-5"]}
    assert "overlap in part" in locus.refusal(1, *arguments, stdin=json.dumps(node))


def test_a_damaged_note_is_refused(locus):
    text = export(locus, "example:dgx-h100").read_text().replace("1:up:400", "1:up:fast")
    assert "LocusPorts" in locus.refusal(2, "discover", "--from", "-", stdin=text)


def test_a_gpu_with_a_network_port_stays_one_function(locus):
    node = locus.json("discover", "--from", "example:gh200-quad")
    shared = {key: node["gpus"][0][key] for key in ("pci_bus_id", "pci_class", "pci_ids")}
    node["network_devices"][0] |= shared
    found = locus.json("discover", "--from", export(locus, locus.file("in", json.dumps(node))))
    assert [gpu["uuid"] for gpu in found["gpus"]] == [gpu["uuid"] for gpu in node["gpus"]]
    assert [nic["name"] for nic in found["network_devices"]] == ["hsn0", "hsn1", "hsn2", "hsn3"]
