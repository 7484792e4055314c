"""`locus compare` over real launchers, on two Slurm nodes with this machine's own kernel."""

import json

import pytest
from guest import BUILD, MPIRUN, output, run_beside_slurm

# Its figure is 1 without OMP_NUM_THREADS, 2 with it, and 4 with pinned threads.
RANK = "sh -c 'echo figure $((1 ${OMP_NUM_THREADS:+*2} ${OMP_PLACES:+*2}))'"
COMPARE = "locus compare --runs 1 --metric 'figure (.*)' --try --pin-threads --format json --"
SRUN = "srun -N2 -n4 --exclusive"
EXEC = f"$(command -v locus) exec -- {RANK}"
# As on a real second node, the rank cannot reach compare's socket.
FAR = "/usr/bin/env unshare --net"
# As ssh does, it starts Open MPI's daemon without the caller's variables.
AGENT = (
    """printf '#!/bin/sh\\nshift; exec env -i PATH=$PATH sh -c "$*"\\n' >agent; chmod +x agent"""
)

SWITCHED = {
    "exec": f"{COMPARE} {SRUN} --label {FAR} {EXEC}",
    "no export": f"{COMPARE} {SRUN} --export=NONE {EXEC}",
    "plugin": f"{COMPARE} {SRUN} --locus {RANK}",
    "openmpi4": f"""{AGENT}
        {COMPARE} {MPIRUN["openmpi4"]} --mca plm_rsh_agent $PWD/agent -H 127.0.0.9:2 {EXEC}""",
    "mpich": f"{COMPARE} {MPIRUN['mpich']} -n 2 {EXEC}",
}
COMMANDS = SWITCHED | {"plugin off": f"{COMPARE} {SRUN} {RANK}"}


@pytest.fixture(scope="module")
def results():
    plugin = f"optional {BUILD}/lib/spank_locus.so opt-in"
    ran = run_beside_slurm(COMMANDS, "--plugin", plugin)
    return {name: json.loads(output(result)) for name, result in ran.items()}


@pytest.mark.parametrize("job", SWITCHED)
def test_the_variants_reach_the_ranks_and_the_receipts_come_back(results, job):
    assert [variant["median"] for variant in results[job]["variants"]] == [1, 2, 4]
    assert results[job]["warnings"] == []


def test_under_a_launcher_silence_is_reported_as_no_more_than_that(results):
    (warning,) = results["plugin off"]["warnings"]
    assert warning.startswith("no rank has told")
