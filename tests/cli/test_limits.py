"""Input past each limit of docs/reference/formats.md is refused, by a message that names it."""

import json
import os
import resource

import pytest

MIB = 1 << 20
TIMELINE = "show --format svg --journal"


def node(**parts):
    whole = {"system": {"cpulist": "0-7"}, "numa_nodes": [], "gpus": []}
    return json.dumps(whole | parts)


def crowded_node():
    gpus = [{"id": n, "vendor": "nvidia"} for n in range(513)]
    nics = [{"name": f"eth{n}", "type": "ethernet"} for n in range(512)]
    return node(gpus=gpus, network_devices=nics)


@pytest.mark.parametrize(
    ("command", "mib"),
    [
        ("show --from", 32),
        ("show --override", 32),
        ("check --expect", 32),
        ("plan --hostfile", 32),
        ("rv1 decode", 32),
        ("fabric", 256),
        ("groups --plan", 512),
        (TIMELINE, 512),
    ],
)
def test_a_file_past_its_size(locus, command, mib):
    os.truncate(locus.file("big", ""), mib * MIB + 1)
    assert f"limit of {mib} MiB" in locus.refusal(2, *command.split(), "big")


def test_a_file_without_end(locus):
    assert "limit of 32 MiB" in locus.refusal(2, "show", "--from", "/dev/zero")


JOURNAL = '{"format_version": 1, "kind": "locus tasks journal"}\n'
CONTENTS = {
    "4194304 list items": ("show --from", lambda: '{"a":[' + "," * 4 * MIB),
    "65536 keys": ("show --from", lambda: json.dumps(dict.fromkeys(range(65537)))),
    "1048576 XML tags": ("show --from", lambda: "<" * (MIB + 1)),
    "8388608 lines": ("plan --hostfile", lambda: "a" + "\n" * (8 * MIB + 1) + "a"),
    "2 MiB": ("show --from", lambda: "GPU0 CPU Affinity" + "x" * 2 * MIB),
    "64": ("show --from", lambda: '{"a":' + "[" * 64),
    "4096 numa_nodes": ("show --from", lambda: node(numa_nodes=[{}] * 4097)),
    "65536 cores": ("show --from", lambda: node(cores=["0"] * 65537)),
    "4096": ("show --from", lambda: node(gpus=[{}] * 4097)),
    "262144 pairs": ("show --from", crowded_node),
    "1048576 hosts": ("plan --hostfile", lambda: "n[0-1048576]"),
    "16777216 lines": ("tasks", lambda: "\n" * (16 * MIB + 1)),
    "10000 unreadable lines": (TIMELINE, lambda: JOURNAL + "x\n" * 10001),
}


@pytest.mark.parametrize("limit", CONTENTS)
def test_content_past_a_limit(locus, limit):
    command, text = CONTENTS[limit]
    assert f"limit of {limit}" in locus.refusal(2, *command.split(), locus.file("big", text()))


def test_too_many_cpus_for_hwloc(locus):
    text = node(system={"cpulist": "0-8192"})
    message = locus.refusal(1, "discover", "--format", "hwloc", "--from", "-", stdin=text)
    assert "limit of 8192 CPUs" in message


def test_yaml_past_its_size(locus):
    path = locus.file("topology.yaml", "- topology: " + "x" * 2 * MIB)
    assert "limit of 2 MiB" in locus.refusal(2, "fabric", path)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("plan -n 4194305", "from 1 to 4194304"),
        ("plan -n 65537", "1 to 65536 ranks"),
        ("plan --hosts n[1-65] --ranks-per-node 65536", "limit of 4194304"),
        ("plan --cpus 65536", "65536"),
        ("plan -np 2", "write -n"),
    ],
)
def test_a_flag_out_of_range(locus, command, message):
    assert message in locus.refusal(2, *command.split())


def test_false_in_quotes_does_not_disable_a_gpu(locus):
    override = locus.file("site.json", '{"gpus": [{"id": 0, "unusable": "false"}]}')
    message = locus.refusal(2, "plan", "--from", "example:frontier", "--override", override)
    assert "true or false without quotes" in message


@pytest.mark.parametrize("command", [("tasks", "--bind", "cpu"), ("fabric",)], ids=str)
def test_running_out_of_memory_names_the_input(locus, command):
    def confine():
        resource.setrlimit(resource.RLIMIT_AS, (64 * MIB, 64 * MIB))

    if locus.run("--version", preexec_fn=confine).returncode != 0:
        pytest.skip("a sanitizer needs more address space")
    locus.file("big", ("true " + "x" * 100_000 + "\n") * 800)
    assert "out of memory for big" in locus.refusal(1, *command, "big", preexec_fn=confine)
