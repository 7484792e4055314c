"""The files that release 0.2 has added, or given new keys, open whole."""

import json
from pathlib import Path

from captures import folder
from checkups import check, check_node
from test_stored import facts

STORED = Path(__file__).parents[1] / "stored/0.2"
NODE = ("--from", STORED / "topology.json")


def test_a_topology_keeps_its_new_facts(locus):
    stored = json.loads((STORED / "topology.json").read_text())
    del stored["format_version"]
    expected, found = facts(stored), facts(locus.json("discover", *NODE))
    assert {place: found.get(place, "absent") for place in expected} == expected


def test_a_configuration_file_gives_each_default(locus):
    env = {"LOCUS_CONFIG": str(STORED / "config.toml")}
    options = locus.json("config", "--host", "gpu007", *NODE, env=env)["options"]
    assert {key: each["value"] for key, each in options.items() if each["value"] != "default"} == {
        "cores-per-rank": "equal",
        "reserve-cpus": "0",
        "threads-per-core": "1",
        "pin-threads": "yes",
        "transports": "ucx,nccl",
        "ignore": "cores-idle,nic-guessed",
    }


def test_a_plan_gives_a_rank_the_variables_of_its_request(locus):
    plan = json.loads((STORED / "plan.json").read_text()) | {"bind": ["gpu", "nic"]}
    plan["ranks"][1]["nics"] = ["mlx5_1"]
    flags = ("--from", STORED.with_name("v1") / "topology.json", "--local-rank", 1)
    flags += ("--local-size", 2, "--plan", locus.file("plan.json", json.dumps(plan)))
    printed = locus.text("exec", *flags, "--", "printenv", "LOCUS_DEVICE", "UCX_NET_DEVICES")
    assert printed.split() == ["1", "mlx5_1:1"]


def test_tasks_keep_their_order_and_their_nodes(locus):
    flags = ("--simulate", "--nodes", 2, "--format", "json")
    lines = locus.text("tasks", STORED / "tasks.jsonl", *NODE, *flags).splitlines()
    results = list(map(json.loads, lines))
    assert [(each["name"], each["end"]) for each in results] == [
        ("part", 2),
        ("part", 5),
        ("sum", 6),
    ]
    assert len({rank["host"] for rank in results[1]["ranks"]}) == 2


def test_a_snapshot_keeps_its_faults_and_versions(locus):
    snapshot = STORED / "snapshot.tar.gz"
    findings = check(locus, "--from", snapshot).findings
    assert findings.keys() == {"port-errors", "cpu-power-saving", "partition-mismatch"}
    older = check_node(locus, folder("sys/class/dmi/id", bios_version="1.9"), "--expect", snapshot)
    assert "1.9, expected 2.1.4" in older.findings["unlike-expected"]


def test_ranks_lines_give_their_table(locus):
    done = locus.run("report", "--input", STORED / "ranks.jsonl", "--format", "json")
    ranks = json.loads(done.stdout)["ranks"]
    assert [rank["verdict"] for rank in ranks] == [["cores-shared"], ["cores-shared", "gpu-far"]]
    assert ranks[1]["gpu_addresses"][0] == "0000:9d:00.0"
