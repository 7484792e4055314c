"""The recipes in examples/sites against the layouts whose sources docs/recipes/sites.md names."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
import site_nodes

ROOT = Path(__file__).parents[2]
RECIPES = ROOT / "examples/sites"


def cpus(text):
    ranges = [part.split("-") for part in text.split(",")]
    return {cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)}


def lists(text):
    return [cpus(part) for part in text.split(":")]


def masks(text):
    numbers = [int(part, 16) for part in text.split(",")]
    return [{cpu for cpu in range(mask.bit_length()) if mask >> cpu & 1} for mask in numbers]


@dataclass
class Site:
    """`cpus` and `memory` have an entry for each rank of a node. Rank N has GPU N."""

    config: str
    node: str | dict
    cpus: list[set[int]]
    memory: str


FRONTIER = Site(
    "frontier.toml",
    "example:frontier",
    masks(
        "0xfe000000000000,0xfe00000000000000,0xfe0000,0xfe000000,"
        "0xfe,0xfe00,0xfe00000000,0xfe0000000000"
    ),
    "3:3:1:1:0:0:2:2",
)
SITES = {
    "frontier": FRONTIER,
    "lumi-g": FRONTIER,
    "tuolumne": Site(
        "tuolumne.toml",
        site_nodes.tuolumne(),
        lists("1-7,9-15,17-23:25-31,33-39,41-47:49-55,57-63,65-71:73-79,81-87,89-95"),
        "0:1:2:3",
    ),
    "aurora": Site(
        "aurora.toml",
        site_nodes.aurora(),
        lists("1-8:9-16:17-24:25-32:33-40:41-48:53-60:61-68:69-76:77-84:85-92:93-100"),
        "0:0:0:0:0:0:1:1:1:1:1:1",
    ),
    "polaris": Site(
        "polaris.toml",
        site_nodes.polaris(),
        lists("24-31,56-63:16-23,48-55:8-15,40-47:0-7,32-39"),
        "3:2:1:0",
    ),
    "perlmutter": Site(
        "perlmutter.toml",
        site_nodes.perlmutter(),
        lists("48-63,112-127:32-47,96-111:16-31,80-95:0-15,64-79"),
        "3:2:1:0",
    ),
    "alps": Site(
        "alps.toml", "example:gh200-quad", lists("0-71:72-143:144-215:216-287"), "0:1:2:3"
    ),
    # The CPUs of the last three follow from the site's rule; they are not a published table.
    "juwels-booster": Site(
        "juwels-booster.toml",
        site_nodes.juwels_booster(),
        lists("12-23:0-11:36-47:24-35"),
        "2-3:0-1:6-7:4-5",
    ),
    "leonardo": Site(
        "leonardo.toml", site_nodes.leonardo(), lists("0-7:8-15:16-23:24-31"), "0:0:1:1"
    ),
    "gcp-a3-high": Site(
        "gcp-a3-high.toml",
        site_nodes.gcp_a3_high(),
        [
            cores | {core + 104 for core in cores}
            for cores in lists("0-5:6-7,36-39:40-45:46-51:52-57:58-59,88-91:92-97:98-103")
        ],
        "0:0:0:0:1:1:1:1",
    ),
}


def plan(locus, name, *flags, node=None, env=None):
    site = SITES[name]
    source = node or site.node
    if isinstance(source, dict):
        source = locus.file("node.json", json.dumps(source))
    env = {"LOCUS_CONFIG": str(RECIPES / site.config)} | (env or {})
    return locus.json("plan", "--from", source, *flags, env=env)


def cpus_of(planned):
    return [cpus(rank["cpulist"]) for rank in planned["ranks"]]


def variable(planned, name):
    return [rank["env"].get(name) for rank in planned["ranks"]]


def script(name):
    return (RECIPES / f"{name}.sh").read_text()


@pytest.mark.parametrize("name", SITES)
def test_a_recipe_gives_the_sites_layout(locus, name):
    site, planned = SITES[name], plan(locus, name)
    assert cpus_of(planned) == site.cpus
    assert [rank["gpus"] for rank in planned["ranks"]] == [[n] for n in range(len(site.cpus))]
    assert [set(rank["memory_nodes"]) for rank in planned["ranks"]] == lists(site.memory)
    assert planned["warnings"] == []


@pytest.mark.parametrize("name", SITES)
def test_a_job_script_names_its_file_and_starts_the_planned_ranks(name):
    site, text = SITES[name], script(name)
    assert f'\nexport LOCUS_CONFIG="$PWD/{site.config}"\n' in text
    assert text.endswith(" locus exec -- ./app\n")
    assert re.findall(r"--(?:n?tasks-per-node=|ppn )(\d+)", text) == [str(len(site.cpus))]
    for count in re.findall(r"--cpus-per-task=(\d+)", text):
        assert {len(own) for own in site.cpus} == {int(count)}


def test_every_recipe_is_tested_and_in_the_manual():
    files = {path.name for path in RECIPES.iterdir()}
    assert files == {f"{name}.sh" for name in SITES} | {site.config for site in SITES.values()}
    manual = (ROOT / "docs/recipes/sites.md").read_text()
    assert set(re.findall(r"\(\.\./\.\./examples/sites/([^)]+)\)", manual)) == files


@pytest.mark.parametrize(("name", "cores"), [("tuolumne", 96), ("polaris", 32), ("perlmutter", 64)])
def test_openmp_gets_a_thread_and_a_place_for_each_core(locus, name, cores):
    for rank, own in zip(plan(locus, name)["ranks"], SITES[name].cpus, strict=True):
        places = [cpus(place) for place in re.findall(r"{(.*?)}", rank["env"]["OMP_PLACES"])]
        assert places == [own & {core, core + cores} for core in sorted(own) if core < cores]
        assert rank["env"]["OMP_NUM_THREADS"] == str(len(places))
        assert rank["env"]["OMP_PROC_BIND"] == "spread"


def test_tuolumne_reserves_what_mpibind_restrict_does(locus):
    restrict = ",".join(f"{first}-{first + 6}" for first in range(1, 192, 8))
    env = {"MPIBIND_RESTRICT": restrict}
    planned = plan(locus, "tuolumne", "--reserve-cpus", "default", env=env)
    assert cpus_of(planned) == SITES["tuolumne"].cpus


def test_each_partition_of_an_mi300a_gets_one_l3(locus):
    planned = plan(locus, "tuolumne", node=site_nodes.tuolumne(partitions=3))
    assert cpus_of(planned) == [set(range(first, first + 7)) for first in range(1, 96, 8)]


def test_aurora_names_tiles_as_its_guide_does(locus):
    planned = plan(locus, "aurora", env={"ZE_FLAT_DEVICE_HIERARCHY": "COMPOSITE"})
    tiles = [f"{card}.{tile}" for card in range(6) for tile in range(2)]
    assert variable(planned, "ZE_AFFINITY_MASK") == tiles


def test_aurora_with_a_rank_for_each_card(locus):
    planned = plan(locus, "aurora", "-n", 6)
    assert cpus_of(planned) == lists("1-16:17-32:33-48:53-68:69-84:85-100")


def test_aurora_takes_each_sockets_hbm_on_request(locus):
    (options,) = re.findall(r"LOCUS_OPTIONS='(.*)'", script("aurora"))
    planned = plan(locus, "aurora", env={"LOCUS_OPTIONS": options})
    assert [rank["memory_nodes"] for rank in planned["ranks"]] == [[2]] * 6 + [[3]] * 6


def test_ranks_that_share_a_gh200_stay_on_it_and_use_mps(locus):
    planned = plan(locus, "alps", "-n", 32)
    assert (planned["memory_policy"], planned["request"]["mps"]) == ("strict", "yes")
    assert cpus_of(planned) == [set(range(first, first + 9)) for first in range(0, 288, 9)]
    for number, rank in enumerate(planned["ranks"]):
        assert rank["gpus"] == rank["memory_nodes"] == [number // 8]


def test_juwels_without_neighbours_gives_each_gpu_its_own_numa_node(locus):
    planned = plan(locus, "juwels-booster", "--domain", "default", "--threads-per-core", "default")
    assert cpus_of(planned) == lists("18-23,66-71:6-11,54-59:42-47,90-95:30-35,78-83")


def test_tcpx_and_the_ranks_divide_an_a3_node_and_all_gpus_stay_visible(locus):
    planned = plan(locus, "gcp-a3-high")
    tcpx = [cpus(text) for text in re.findall(r"\b[tr]x[01]=(\S+)", script("gcp-a3-high"))]
    assert sorted(cpu for own in tcpx + cpus_of(planned) for cpu in own) == list(range(208))
    assert variable(planned, "LOCUS_DEVICE") == list("01234567")
