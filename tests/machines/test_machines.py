"""locus gives each well-known node the placement that its makers and sites document."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from tools import installed

from machines.generated import FABRICS, random_machine, vendor_of
from machines.known import KNOWN


def column(rows, key):
    return [row[key] for row in rows]


@pytest.fixture
def discover(locus, tree_of):
    return lambda name: locus.json("discover", "--from", tree_of(name))


@pytest.fixture
def ranks(locus, tree_of):
    def planned(name, *flags):
        plan = locus.json("plan", "--from", tree_of(name), *flags)
        assert plan["warnings"] == []
        return plan["ranks"]

    return planned


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("dgx-h100", [2, 2, 112, 224, 8, 12]),
        ("dgx-h100x2", [4, 4, 224, 448, 16, 24]),
        ("frontier", [1, 4, 64, 128, 8, 5]),
        ("gb200", [2, 34, 144, 144, 4, 8]),
        ("aws-p4d", [2, 2, 48, 96, 8, 8]),
    ],
)
def test_all_parts_are_found_and_no_nvswitch_or_console_is_a_gpu(discover, name, counts):
    node = discover(name)
    parts = ("packages", "numa_nodes", "cores", "cpus", "gpus", "network_devices")
    assert [node["system"][f"num_{part}"] for part in parts] == counts
    assert [one for one in node["gpus"] + node["network_devices"] if one.get("unusable")] == []


def test_a_dgx_rank_gets_the_nic_on_its_switch_and_never_one_for_storage(ranks):
    plan = ranks("dgx-h100")
    assert column(plan, "nics") == [[f"mlx5_{n}"] for n in (0, 3, 4, 5, 6, 9, 10, 11)]
    assert column(plan, "memory_nodes") == [[0]] * 4 + [[1]] * 4
    assert column(plan, "cpulist") == [
        f"{first}-{first + 13},{first + 112}-{first + 125}" for first in range(0, 112, 14)
    ]


def test_a_frontier_rank_runs_on_the_l3_of_its_die(ranks):
    plan = ranks("frontier")
    assert column(plan, "cpulist") == [
        f"{8 * l3}-{8 * l3 + 7},{8 * l3 + 64}-{8 * l3 + 71}" for l3 in (6, 7, 2, 3, 0, 1, 4, 5)
    ]
    assert column(plan, "memory_nodes") == [[node] for node in (3, 3, 1, 1, 0, 0, 2, 2)]
    assert column(plan, "nics") == [[f"hsn{die // 2}"] for die in range(8)]
    assert column(column(plan, "env"), "ROCR_VISIBLE_DEVICES") == list("01234567")


def test_frontiers_dies_are_joined_only_where_a_link_is(discover):
    links = [link for link in discover("frontier")["gpu_links"] if link["peer"] == "gpu"]
    assert len(links) == 12
    assert {link["peer_gpu"]: link["count"] for link in links if link["gpu"] == 0} == {
        1: 4,
        2: 1,
        6: 2,
    }


def test_a_gb200_rank_gets_its_data_direct_nic_and_none_of_a_gpus_memory(ranks, discover):
    plan = ranks("gb200")
    assert column(plan, "cpulist") == ["0-35", "36-71", "72-107", "108-143"]
    assert column(plan, "memory_nodes") == [[0], [0], [1], [1]]
    assert column(plan, "nics") == [["mlx5_1"], ["mlx5_0"], ["mlx5_3"], ["mlx5_2"]]
    nodes = discover("gb200")["numa_nodes"]
    assert [node["id"] for node in nodes if node.get("gpu_memory")] == [2, 10, 18, 26]


def test_a_gb200_has_two_ranks_without_gpus_for_all_its_numa_nodes(ranks):
    plan = ranks("gb200", "--gpus-per-rank", 0)
    assert column(plan, "cpulist") == ["0-71", "72-143"]
    assert column(plan, "memory_nodes") == [[0], [1]]


def test_two_p4d_ranks_share_the_efa_on_their_bus(ranks):
    plan = ranks("aws-p4d")
    buses = (16, 16, 32, 32, 144, 144, 160, 160)
    assert column(plan, "nics") == [[f"rdmap{bus}s27"] for bus in buses]
    assert column(plan, "memory_nodes") == [[0]] * 4 + [[1]] * 4
    assert column(plan, "cpulist")[3:5] == ["18-23,66-71", "24-29,72-77"]


@pytest.mark.parametrize("name", KNOWN)
def test_a_known_machine_is_healthy(locus, tree_of, name):
    assert locus.json("check", "--from", tree_of(name))["findings"] == []


@pytest.mark.parametrize("name", KNOWN)
def test_hwloc_reads_the_same_machine(locus, tree_of, discover, name):
    """The benchmarks are fair only if it does."""
    env = os.environ | {"HWLOC_FSROOT": str(tree_of(name)), "HWLOC_COMPONENTS": "linux,stop"}
    xml = subprocess.check_output(
        [installed("lstopo-no-graphics"), "--of", "xml"], env=env, text=True
    )
    ours, theirs = discover(name), locus.json("discover", "--from", "-", stdin=xml)
    for part in ("cores", "l3_caches", "packages"):
        assert theirs[part] == ours[part]
    for part in ("gpus", "network_devices"):
        for key in ("pci_bus_id", "pci_path", "numa_node"):
            assert column(theirs[part], key) == column(ours[part], key)


def test_a_seed_decides_a_random_machine():
    assert random_machine(7).files == random_machine(7).files != random_machine(37).files


@pytest.mark.parametrize("seed", range(len(FABRICS)))
def test_a_random_machine_has_the_vendor_and_fabric_of_its_turn(discover, seed):
    node = discover(f"random-{seed}")
    assert set(column(node["gpus"], "vendor") or [None]) == {vendor_of(seed)}
    assert set(column(node["network_devices"], "type")) == {FABRICS[seed], "ethernet"}


def test_the_command_writes_a_machine_but_only_into_an_empty_folder(locus):
    def write(name, folder):
        command = [sys.executable, "-m", "machines", name, locus.folder / folder]
        return subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True)

    assert write("random-1", "node").returncode == 0
    assert b"is in use" in write("random-2", "node").stderr
    assert b"choose dgx-h100" in write("dgx", "other").stderr
    assert locus.json("discover", "--from", "node")["system"]["hostname"] == "random-1"
