"""Warnings have ids, and every command can leave them out."""

import json
import re

import pytest

NODE = ("--from", "example:dgx-h100")
BAD_MASK = {"CUDA_VISIBLE_DEVICES": "0,9"}
UNBOUND = ("--bind", "gpu")
COMMANDS = [
    ("show", *NODE),
    ("discover", *NODE),
    ("plan", *NODE),
    ("rv1", "encode", *NODE),
    ("run", *NODE, *UNBOUND, "--", "true"),
    ("exec", *NODE, *UNBOUND, "--", "true"),
    ("tasks", "-", *NODE, "--simulate", "--duration", 1),
]


def stderr_of(locus, command, *flags):
    at = command.index("--from")
    done = locus.run(*command[:at], *flags, *command[at:], env=BAD_MASK, stdin="true\n")
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_warning_is_left_out_by_its_id_or_with_all_others(locus, command):
    assert stderr_of(locus, command).count("ends the list [gpu-mask]\n") == 1
    assert "[gpu-mask]" in stderr_of(locus, command, "--ignore", "cores-idle")
    assert "[gpu-mask]" not in stderr_of(locus, command, "--ignore", "cores-idle,gpu-mask")
    assert "warning" not in stderr_of(locus, command, "--quiet")


def test_quiet_hides_the_supervisors_warnings_but_no_error(locus):
    leaves_a_child = ("-n", 1, "--", "sh", "-c", "sleep 30 & exit 0")
    assert "[leftovers]" in locus.run("run", *leaves_a_child).stderr
    assert locus.run("run", "--quiet", *leaves_a_child).stderr == ""
    assert "status 3" in locus.run("run", "--quiet", "-n", 1, "--", "sh", "-c", "exit 3").stderr


def test_a_saved_plan_keeps_ignored_warnings_and_their_ids(locus):
    plan = locus.json("plan", *NODE, "--quiet", env=BAD_MASK)
    assert len(plan["warning_ids"]) == len(plan["warnings"])
    assert "gpu-mask" in plan["warning_ids"]


def test_a_saved_topology_warns_under_the_same_id(locus):
    node = locus.json("discover", *NODE) | {"warnings": ["one", "two"], "warning_ids": ["gpu-lost"]}
    said = locus.run("plan", "--from", locus.file("node", json.dumps(node))).stderr
    assert said == "locus: warning: one [gpu-lost]\nlocus: warning: two [stored]\n"


def test_ignore_takes_each_id_that_is_explained(locus):
    explained = locus.json("explain")
    ids = {entry["id"] for entries in explained.values() for entry in entries}
    of_jobs = {"ranks-missing", "memory-far"}
    assert locus.run("check", "--from", "example:dgx-h100", "--ignore", *ids - of_jobs).stdout
    assert locus.run("report", "--probe", "--ignore", *of_jobs).stdout


def test_an_id_is_explained_as_a_warning_shows_it(locus):
    text = locus.text("explain", "[cores-shared]")
    assert re.findall(r"^\S.*", text, re.MULTILINE) == [
        "cores-shared, as a warning",
        "cores-shared, as a finding (warning)",
    ]
    assert "cores-idle" in locus.refusal(2, "explain", "core-idle")
