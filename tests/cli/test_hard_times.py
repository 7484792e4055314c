"""A user without root, a closed pipe and a full disk."""

import os
import resource
import shutil
import signal
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

NODE = ["--from", "example:frontier"]
REPORTS = [
    *([command, *NODE] for command in ("show", "plan", "discover", "nic", "distances")),
    ["rv1", "encode", *NODE],
    ["check"],
    ["snapshot", "-o", "-"],
    ["tasks", "--simulate", "--duration", "1", "-"],
]


def disk_of(size):
    """Options under which a file cannot grow past `size`, as on a full disk."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return {"preexec_fn": limit}


@pytest.mark.parametrize("command", REPORTS, ids=lambda command: command[0])
def test_output_that_is_lost_is_a_failure_and_a_closed_pipe_is_quiet(locus, command):
    with Path("/dev/full").open("w") as full:
        done = locus.run(*command, stdin="true\n", stdout=full)
    assert done.returncode == 1
    assert "No space left" in done.stderr

    done = locus.run(*command, stdin="true\n", preexec_fn=lambda: os.close(1))
    assert done.returncode == 1
    assert "cannot write" in done.stderr

    reader, writer = os.pipe()
    os.close(reader)
    done = locus.run(*command, stdin="true\n", stdout=writer)
    os.close(writer)
    assert done.returncode == -signal.SIGPIPE
    assert "cannot write" not in done.stderr


@pytest.mark.parametrize("command", ["discover", "plan", "show", "snapshot"])
def test_a_full_disk_keeps_the_old_file(locus, command):
    old = locus.file("old", "precious")
    assert "cannot write 'old'" in locus.refusal(1, command, "-o", "old", **disk_of(10))
    assert old.read_text() == "precious"
    assert list(locus.folder.iterdir()) == [old]


def test_tasks_go_on_after_the_disk_was_full(locus):
    command = ["tasks", locus.file("tasks", "true\n" * 4), "--journal", "journal"]
    done = locus.run(*command, **disk_of(100))
    assert done.returncode != 0
    assert "cannot write the journal" in done.stderr
    assert locus.run(*command).returncode == 0
    assert (locus.folder / "journal").read_text().count('"done"') == 4


def test_a_task_whose_log_does_not_fit_has_failed(locus):
    tasks = locus.file("tasks", "head -c 5000 /dev/zero\n")
    assert locus.run("tasks", tasks, "--output-dir", "logs", **disk_of(1000)).returncode == 1


def test_every_command_works_without_root(locus):
    nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        user = replace(locus, binary=Path(shutil.copy(locus.binary, folder)), folder=folder)
        user.file("topology.conf", "SwitchName=s Nodes=n[1-2]\n")
        user.file("tasks", "true\n")
        for command in (
            "discover",
            "show",
            "distances",
            "nic --from example:frontier",
            "plan --format json -o plan",
            "groups --plan plan",
            "run -n 1 -- true",
            "exec --local-rank 0 --local-size 1 -- true",
            "tasks tasks --journal journal --output-dir logs",
            "fabric topology.conf",
            "rv1 encode -o resources",
            "rv1 decode resources",
            "snapshot -o node.tar.gz",
            "show --from node.tar.gz",
        ):
            user.text(*command.split(), **nobody)
        assert '"findings"' in user.run("check", "--format", "json", **nobody).stdout
