"""What the ranks of `locus run` are given, and how the job's status comes about."""

import ctypes
import errno
import os
import platform
import struct
from pathlib import Path

import pytest
from jobs import finished, run_arguments, shell

SHOW_CPUS = shell("echo $LOCUS_RANK $(grep Cpus_allowed_list /proc/self/status | cut -f2)")
SYSTEM_CALLS = {
    "x86_64": {"sched_setaffinity": 203, "set_mempolicy": 238},
    "aarch64": {"sched_setaffinity": 122, "set_mempolicy": 237},
}


def test_ranks_get_the_planned_cpus(locus):
    plan = locus.json("plan", "-n", "2", "--oversubscribe")
    lines = locus.run(*run_arguments(SHOW_CPUS)).stdout.splitlines()
    assert sorted(lines) == [f"{rank['rank']} {rank['cpulist']}" for rank in plan["ranks"]]


def test_ranks_stay_inside_the_inherited_mask(locus, tmp_path):
    cpu = str(max(os.sched_getaffinity(0)))
    argv = ["taskset", "-c", cpu, locus.binary, *run_arguments(SHOW_CPUS, ranks=1)]
    assert finished(argv, tmp_path)[:2] == (0, f"0 {cpu}\n".encode())


def test_arguments_stay_text(locus):
    command = ["printf", "%s|", "a b", "$(id)", "-n", ""]
    assert locus.run(*run_arguments(command, ranks=1)).stdout == "a b|$(id)|-n||"


def test_only_rank_0_reads_stdin(locus):
    script = "if [ $LOCUS_RANK = 0 ]; then cat; else readlink /proc/self/fd/0; fi"
    result = locus.run(*run_arguments(shell(script)), stdin="input\n")
    assert sorted(result.stdout.splitlines()) == ["/dev/null", "input"]


@pytest.mark.parametrize(
    ("ending", "status", "words"),
    [("exit 7", 7, "exited with status 7"), ("kill -SEGV $$", 139, "was killed by SIGSEGV")],
)
def test_the_first_failure_stops_the_job_and_is_named(locus, ending, status, words):
    script = f"ulimit -c 0; [ $LOCUS_RANK = 1 ] && {ending}; exec sleep 600"
    result = locus.run(*run_arguments(shell(script), ranks=3))
    assert result.returncode == status
    assert [line for line in result.stderr.splitlines() if "warning" not in line] == [
        f"locus: rank 1 {words}"
    ]


def test_a_rank_that_ends_well_does_not_stop_the_others(locus):
    script = "[ $LOCUS_RANK = 0 ] || { sleep 1; echo late; }"
    result = locus.run(*run_arguments(shell(script)))
    assert (result.returncode, result.stdout) == (0, "late\n")


@pytest.mark.parametrize(
    ("name", "content", "mode", "status", "words"),
    [
        ("absent-command", None, 0, 127, "command not found"),
        ("train.py", b"pass\n", 0o644, 127, "command not found; for the file in this folder"),
        ("--gpu-mask", None, 0, 127, "command not found; locus's own flags go before"),
        ("./absent", None, 0, 127, "No such file or directory"),
        ("/proc", None, 0, 126, "Is a directory"),
        ("./app", b"#!/bin/sh\n", 0o644, 126, "Permission denied"),
        ("./app", b"\x7fELF\0\0\0\0", 0o755, 126, "Exec format error"),
        ("./app", b"#!/bin/sh\r\n", 0o755, 127, "its interpreter or loader is missing"),
    ],
)
def test_a_command_that_cannot_run_is_said_once(
    locus, tmp_path, name, content, mode, status, words
):
    if content:
        (tmp_path / name).write_bytes(content)
        (tmp_path / name).chmod(mode)
    result = locus.run(*run_arguments([name], ranks=4))
    assert (result.returncode, result.stdout) == (status, "")
    assert result.stderr.count(f"locus: {name}: {words}") == 1


def test_the_search_finds_a_plain_script_behind_a_file_that_cannot_run(locus, tmp_path):
    for folder, mode in [("first", 0o644), ("second", 0o755)]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "app").write_text(f"echo {folder} $1\n")
        (tmp_path / folder / "app").chmod(mode)
    argv = ["PATH=first:second", locus.binary, *run_arguments(["app", "word"], ranks=1)]
    assert finished(argv, tmp_path)[:2] == (0, b"second word\n")


@pytest.mark.parametrize("flags", [[], ["--tag-output"]])
def test_ranks_inherit_signals_and_limits_as_from_the_caller(locus, tmp_path, flags):
    caller = ["--ignore-signal=HUP,CHLD,ALRM", "--block-signal=USR2", "prlimit", "--nofile=90:"]
    show = ["grep", "-hE", "^Sig(Blk|Ign)|open files", "/proc/self/status", "/proc/self/limits"]
    expected = finished([*caller, *show], tmp_path)[1]
    argv = [*caller, locus.binary, *run_arguments(show, *flags, ranks=1)]
    status, stdout, _ = finished(argv, tmp_path)
    assert (status, stdout.replace(b"[0] ", b"")) == (0, expected)


def test_ranks_inherit_the_callers_descriptors_and_no_others(locus, tmp_path):
    caller = [*shell('exec "$@" 7</dev/null'), "sh"]
    show = ["ls", "/proc/self/fd"]
    through_locus = finished([*caller, locus.binary, *run_arguments(show, ranks=1)], tmp_path)
    assert through_locus[:2] == finished([*caller, *show], tmp_path)[:2]


def test_an_ignored_sigchld_does_not_lose_the_status(locus, tmp_path):
    argv = ["--ignore-signal=CHLD", locus.binary, *run_arguments(shell("exit 3"))]
    assert finished(argv, tmp_path)[0] == 3


@pytest.mark.parametrize("flags", [[], ["--tag-output"]])
def test_closed_standard_streams_do_no_harm(locus, tmp_path, flags):
    job = run_arguments(shell("cat && echo out && echo err >&2 && exit 3"), *flags)
    assert finished([*shell('exec "$@" <&- >&- 2>&-'), "sh", locus.binary, *job], tmp_path)[0] == 3


def refusing(name, error):
    """A preexec_fn that installs a seccomp filter, as a container runtime does."""
    if platform.machine() not in SYSTEM_CALLS:
        pytest.skip("the numbers of this architecture's system calls are not listed")
    call = SYSTEM_CALLS[platform.machine()][name]
    # Load the call's number; if it is that one, return the error; otherwise allow it.
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, call), (6, 0, 0, 0x50000 | error), (6, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl = ctypes.CDLL(None).prctl
    no_new_privileges, set_seccomp, mode_filter = 38, 22, ctypes.c_ulong(2)

    def install():
        assert prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
        program = struct.pack("HP", len(steps), ctypes.addressof(code))
        assert prctl(set_seccomp, mode_filter, program) == 0

    return install


def test_a_refused_affinity_starts_nothing(locus):
    job = run_arguments(["echo", "ran"], ranks=1)
    message = locus.refusal(125, *job, preexec_fn=refusing("sched_setaffinity", errno.EPERM))
    assert "rank 0: cannot bind to CPUs" in message


@pytest.mark.skipif(not Path("/sys/devices/system/node").exists(), reason="a kernel without NUMA")
@pytest.mark.parametrize(
    ("error", "policy", "status", "output", "remedies"),
    [
        (errno.EPERM, "preferred", 0, b"ran\n" * 3, 1),
        (errno.EPERM, "strict", 125, b"", 1),
        (errno.ENOSYS, "preferred", 0, b"ran\n" * 3, 0),
    ],
)
def test_a_refused_memory_policy(locus, tmp_path, error, policy, status, output, remedies):
    flags = ["-n", "3", "--oversubscribe", "--memory-policy", policy]
    argv = [locus.binary, "run", *flags, "--", "echo", "ran"]
    result = finished(argv, tmp_path, preexec_fn=refusing("set_mempolicy", error))
    assert result[:2] == (status, output)
    assert result[2].count(b"leave memory out of --bind") == remedies
