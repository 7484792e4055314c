"""`locus report` and `locus check` find the ranks of a job that is running."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import ExitStack

import pytest
from checkups import check

CPU = min(os.sched_getaffinity(0))

# Says that it is up, and ends with its input. Its workers spin, or are named NAME.
RANK = """
import os, subprocess, sys
if name := os.environ.get("NAME"):
    with open("/proc/self/comm", "wb") as comm:
        comm.write(os.fsencode(name))
spin = ["sh", "-c", "while :; do :; done"]
workers = [subprocess.Popen(spin) for _ in range(int(os.environ.get("WORKERS", 0)))]
os.write(1, b"%d\\n" % os.getpid())
os.read(int(os.environ["HOLD"]), 1)
for worker in workers:
    worker.kill()
"""
PROGRAM = shlex.join(["taskset", "-c", str(CPU), sys.executable, "-c", RANK])


def hydra(rank):
    return f"PMI_RANK={rank} PMI_SIZE=2 MPI_LOCALRANKID={rank} MPI_LOCALNRANKS=2"


def slurm(rank, job, step=0):
    numbers = f"SLURM_PROCID={rank} SLURM_LOCALID={rank} SLURM_STEP_NUM_TASKS=2"
    return f"{numbers} SLURM_JOB_ID={job} SLURM_STEP_ID={step}"


def wrapped(script):
    return shlex.join(["sh", "-c", f"{script}; true"])


@pytest.fixture
def start():
    """Starts a shell script as the launcher. Gives its id, and those of its programs."""
    with ExitStack() as stack:

        def start_job(script, programs, **env):
            reader, writer = os.pipe()
            env |= {"PATH": os.environ["PATH"], "HOLD": str(reader)}
            options = {"stdout": subprocess.PIPE, "pass_fds": [reader], "env": env}
            job = stack.enter_context(subprocess.Popen(["sh", "-c", script], **options))
            stack.callback(os.close, writer)
            os.close(reader)
            return job.pid, {int(job.stdout.readline()) for _ in range(programs)}

        yield start_job


def ranks_of(locus, *flags):
    done = locus.run("report", "--format", "json", *flags)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)["ranks"]


def test_daemons_and_wrappers_are_no_ranks(locus, start):
    ranks = f"{hydra(1)} {wrapped(PROGRAM)} & {hydra(0)} {PROGRAM} & wait"
    launcher, programs = start(f"{slurm(0, os.getpid())} {wrapped(ranks)}; true", 2)
    for flags in (("--launcher-pid", launcher), ("--job", os.getpid()), ("--pid", *programs)):
        found = ranks_of(locus, *flags)
        assert [(rank["rank"], rank["launcher"]) for rank in found] == [(0, "hydra"), (1, "hydra")]
        assert {rank["pid"] for rank in found} == programs
        assert all(rank["verdict"] == ["cores-shared"] for rank in found)
        assert "cores-shared" in check(locus, *flags).findings


def test_a_step_is_chosen_among_those_of_its_job(locus, start):
    job = os.getpid()
    start(f"{slurm(0, job)} {PROGRAM}; true", 1)
    _, second = start(f"{slurm(0, job, step=1)} {PROGRAM}; true", 1)
    assert len(ranks_of(locus, "--job", job)) == 2
    assert {rank["pid"] for rank in ranks_of(locus, "--job", f"{job}.1")} == second


def test_the_ranks_of_locus_run_are_found(locus, start):
    script = f"{locus.binary} run -n 2 --oversubscribe --bind gpu -- {PROGRAM}"
    launcher, programs = start(script, 2, LOCUS_CLAIMS_DIR=str(locus.folder / "claims"))
    found = ranks_of(locus, "--launcher-pid", launcher)
    assert ([rank["rank"] for rank in found], {rank["pid"] for rank in found}) == ([0, 1], programs)


@pytest.mark.parametrize("workers", [1, 2])
def test_workers_count_as_their_ranks_threads(locus, start, workers):
    launcher, _ = start(f"{hydra(0)} {PROGRAM}; true", 1, WORKERS=str(workers))
    (rank,) = ranks_of(locus, "--launcher-pid", launcher)
    assert [thread["runnable"] for thread in rank["threads"]] == [False] + [True] * workers
    assert {thread["cpu"] for thread in rank["threads"]} == {CPU}
    findings = check(locus, "--launcher-pid", launcher).findings
    assert ("too-many-threads" in findings) == (workers == 2)
    if workers == 2:
        assert findings["too-many-threads"].endswith(f"2 runnable threads on 1 CPU: {CPU}")
        assert any(thread["involuntary_switches"] for thread in rank["threads"][1:])


def test_a_threads_name_stays_text_on_its_way_through_a_launcher(locus, start):
    launcher, _ = start(f"{hydra(0)} {PROGRAM}; true", 1, NAME=') R 1\n\x1b[2J"}\udc9b')
    lines = locus.text("report", "--launcher-pid", launcher, "--probe")
    (rank,) = locus.json("report", stdin=lines)["ranks"]
    assert [thread["name"] for thread in rank["threads"]] == [') R 1\n\x1b[2J"}\ufffd']
    assert ') R 1??[2J"}?' in locus.text("report", "--launcher-pid", launcher)


def test_what_is_no_job_is_named(locus, start):
    launcher, _ = start(PROGRAM, 1)
    assert "has no ranks on this node" in locus.refusal(2, "report", "--launcher-pid", launcher)
    assert "no process" in locus.refusal(2, "check", "--launcher-pid", 2**31 - 1)
    assert "squeue" in locus.refusal(2, "report", "--job", 2**32 - 1)
    assert "no Slurm job id" in locus.refusal(2, "report", "--job", "train")
    assert "exclude each other" in locus.refusal(2, "check", "--job", 1, "--pid", 1)


def test_a_launcher_given_as_a_rank_gets_a_hint(locus, start):
    launcher, programs = start(f"{hydra(0)} {PROGRAM} & {hydra(1)} {PROGRAM} & wait", 2)
    assert f"give --launcher-pid {launcher}" in locus.run("report", "--pid", launcher).stderr
    assert locus.run("report", "--pid", *programs).stderr == ""


def test_a_flux_job_is_pointed_to_its_shell(locus, start):
    client, _ = start(f"{PROGRAM}; true", 1)
    for flags in (("--job", "f2Lx9Qm"), ("--job", 2**40), ("--launcher-pid", client)):
        done = locus.run("report", *flags)
        assert (done.returncode, "flux-shell" in done.stderr) == (2, True)
