"""A task's ranks get the same variables whether locus or an MPI launcher starts them."""

import json
import os
from itertools import cycle

import pytest
from cases import (
    LAUNCHERS,
    MACHINES,
    WITH_GPUS,
    as_flags,
    choices_of,
    cpus_in,
    options_for,
    variables_in,
)
from machines.known import KNOWN
from tools import installed

# Each launcher's program, and its answer to --version.
STARTERS = {
    "openmpi": ("mpiexec", "mpiexec (OpenRTE) 4.1.4"),
    "hydra": ("mpiexec", "HYDRA build details:"),
    "pals": ("mpiexec", "mpiexec version 1.2.12"),
    "flux": ("flux", ""),
    "srun": ("srun", ""),
}
REAL = {"openmpi": "mpirun.openmpi", "hydra": "mpiexec.hydra"}
STAND_IN = """case $1 in --version) echo '{version}'; exit;; esac
until [ "$2" = exec ]; do shift; done
for rank in $(seq 0 {last}); do {variables} "$@" || exit; done"""


def install(locus, program, script):
    (locus.folder / "bin").mkdir()
    locus.file(f"bin/{program}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    return {"PATH": f"{locus.folder}/bin:{os.environ['PATH']}"}


@pytest.fixture
def size(locus, tree_of, name):
    """Two ranks if there is room: tasks book only those of a machine's cores that are here too."""
    cores = locus.json("discover", "--from", tree_of(name))["cores"]
    here = [core for core in cores if cpus_in(core) & os.sched_getaffinity(0)]
    if not here:
        pytest.skip("this process has none of the machine's CPUs")
    return len(here[:2])


def local_and_mpi(locus, tree, name, size, launcher, env):
    """For each way of starting, each rank's variables."""
    task = {
        "name": "t",
        "command": "env -0 >rank$LOCUS_RANK",
        "ranks": size,
        "gpus_per_rank": 0.5 if name in WITH_GPUS else 0,
        "env": {"WORD": "$x 'y'", "GONE": None},
    }
    flags = ["--from", tree, "--bind", "gpu,nic", "--launcher", launcher]
    flags += as_flags(options_for(name))
    for mpi in (False, True):
        line = json.dumps(task | {"mpi": mpi})
        locus.text("tasks", "-", *flags, stdin=line, env=env | {"GONE": "1", "KEPT": "1"})
        files = [locus.folder / f"rank{rank}" for rank in range(size)]
        ranks = [variables_in(file.read_text()) for file in files]
        for file, variables in zip(files, ranks, strict=True):
            file.unlink()
            del variables["LOCUS_TASK_ID"]  # a digest of the line, and so of `mpi`
            del variables["LOCUS_CLAIM"]  # each run has its own
            assert [variables.get(key) for key in ("WORD", "GONE", "KEPT")] == ["$x 'y'", None, "1"]
            assert variables["LOCUS_NICS"]
        yield ranks


def test_every_launcher_is_compared(locus):
    assert set(choices_of(locus, "tasks", "--launcher")) == set(STARTERS)


@pytest.mark.parametrize(("name", "launcher"), list(zip(MACHINES, cycle(STARTERS))))
def test_a_stand_in_launcher_adds_only_its_own_variables(locus, tree_of, name, size, launcher):
    program, version = STARTERS[launcher]
    variables = LAUNCHERS[launcher].format(rank="$rank", size=size)
    script = STAND_IN.format(version=version, last=size - 1, variables=variables)
    env = install(locus, program, script)
    local, mpi = local_and_mpi(locus, tree_of(name), name, size, launcher, env)
    own = {pair.partition("=")[0] for pair in variables.split()}
    if launcher == "hydra":
        own.add("I_MPI_PIN")  # turns Intel MPI's binding off
    for started_here, launched in zip(local, mpi, strict=True):
        assert own <= launched.keys()
        assert {key: launched[key] for key in launched.keys() - own} == started_here


@pytest.mark.parametrize("launcher", REAL)
@pytest.mark.parametrize("name", KNOWN)
def test_a_real_launcher_changes_none_of_them(locus, tree_of, name, size, launcher):
    installed(REAL[launcher])
    env = install(locus, "mpiexec", f'exec {REAL[launcher]} "$@"')
    env |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    local, mpi = local_and_mpi(locus, tree_of(name), name, size, launcher, env)
    for started_here, launched in zip(local, mpi, strict=True):
        assert LAUNCHERS[launcher].partition("=")[0] in launched
        assert {key: launched.get(key) for key in started_here} == started_here


@pytest.mark.parametrize("mpi", [False, True])
def test_a_tasks_own_nics_survive_an_inner_locus(locus, mpi):
    program, version = STARTERS["openmpi"]
    variables = LAUNCHERS["openmpi"].format(rank="$rank", size=1)
    env = install(locus, program, STAND_IN.format(version=version, last=0, variables=variables))
    flags = ["--from", "example:dgx-h100", "--bind", "gpu,nic", "--transports", "ucx"]
    inner = [str(locus.binary), "exec", *flags, "--", "printenv", "UCX_NET_DEVICES"]
    task = {"mpi": mpi, "gpus_per_rank": 1, "env": {"UCX_NET_DEVICES": "mine"}, "command": inner}
    assert locus.text("tasks", "-", *flags, stdin=json.dumps(task), env=env).startswith("mine\n")
