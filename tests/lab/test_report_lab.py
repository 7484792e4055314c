"""`locus report` under real launchers; and in the guest, far pages and a cgroup that throttles."""

import json

import pytest
from guest import CACHE, MPIRUN, in_cgroup, output, run_beside_slurm, write_gpu_topology
from test_check_lab import HOLD

REPORT = "locus report --format json"
SRUN = "srun -N2 -n4 --exclusive --gres=gpu:2"
ON_ONE_CPU = "srun -N1 -n2 --exclusive --cpu-bind=map_cpu:0,0"
GPUS = "--from gpus.json"

# Runs a launch line in the background until all its ranks are up, and ends them on the way out.
START = """
start() {
    rm -f up.* stop
    mkfifo stop
    exec 9<>stop
    "${@:2}" sh -c 'touch up.$$; cat <stop; true' 9>&- &
    launcher=$!
    trap 'exec 9>&-; wait' EXIT
    until (($(ls | grep -c ^up) == $1)); do sleep .1; done
    sleep .3
}
"""
JOB = "$(squeue -h -t R -o %i)"
COMMANDS = {
    "topology": write_gpu_topology(0, 0),
    "alone": f"{REPORT} {GPUS} -- {ON_ONE_CPU} --gres=gpu:2",
    "placed": f"{REPORT} {GPUS} -- {SRUN} --label -m cyclic locus exec {GPUS} --",
    "piped": f"{SRUN} --label locus exec {GPUS} --report --format json | {REPORT}",
    "check": f"{ON_ONE_CPU} locus check",
    "check placed": f"{SRUN} locus exec -- locus check",
    "torchrun": f"{REPORT} {GPUS} -- {CACHE}/pytorch/bin/torchrun --no-python --nproc-per-node 2 "
    f"locus exec {GPUS} --",
    "running srun": f"{START} start 4 {SRUN} locus exec --; {REPORT} --launcher-pid $launcher",
    "running job": f"""{START} start 4 {SRUN} locus exec --
        {REPORT} --job {JOB} -- srun --overlap --jobid {JOB} -N2 --ntasks-per-node=1""",
}
for mpi, mpirun in MPIRUN.items():
    line = f"salloc -N2 --exclusive --ntasks-per-node=2 {mpirun} -n 4 locus exec --"
    COMMANDS[mpi] = f"{REPORT} -- {line}"
    COMMANDS[f"running {mpi}"] = f"{START} start 4 {line}; {REPORT} --launcher-pid $launcher"

IN_GUEST = {
    "policy": f"{REPORT} -- numactl -C 0 -m 3",
    "pages": f"""{HOLD}
        hold 5 -C 0 -m 0; first=$!
        hold 6 -C 4 -m 3
        {REPORT} --pid $first $!""",
    "throttled": f"""{in_cgroup(cpu_max="20000")}
        yes >/dev/null & first=$!
        yes >/dev/null & second=$!
        trap 'kill $first $second' EXIT
        echo $$ >/sys/fs/cgroup/cgroup.procs
        sleep 3
        locus check --format json --pid $first $second""",
}


@pytest.fixture(scope="module")
def results():
    return run_beside_slurm(COMMANDS)


def column(result, key):
    assert result.stdout, result.stderr
    return [rank[key] for rank in json.loads(result.stdout)["ranks"]]


def test_what_srun_does_alone_is_shown(results):
    assert results["alone"].status == 1
    assert column(results["alone"], "cpulist") == ["0", "0"]
    assert column(results["alone"], "verdict") == [["cores-shared"]] * 2
    assert column(results["alone"], "own_gpus") == [[], []]


@pytest.mark.parametrize(
    ("job", "hosts", "gpus"),
    [("placed", "1212", "0011"), ("piped", "1122", "0101"), ("torchrun", None, "01")],
)
def test_placed_ranks_have_their_own_gpus(results, job, hosts, gpus):
    assert json.loads(output(results[job]))["overlap"] == "ok"
    assert column(results[job], "own_gpus") == [[f"0000:f{gpu}:00.0"] for gpu in gpus]
    assert not hosts or column(results[job], "host") == [f"n{host}" for host in hosts]


def test_check_finds_two_ranks_on_one_cpu(results):
    assert (results["check"].status, results["check"].stdout.count("cores-shared")) == (1, 1)
    assert output(results["check placed"]).count("No findings") == 4


@pytest.mark.parametrize("job", [*MPIRUN, *(name for name in COMMANDS if "running" in name)])
def test_all_ranks_of_two_nodes_are_found(results, job):
    assert column(results[job], "rank") == [0, 1, 2, 3]
    assert column(results[job], "host") == ["n1", "n1", "n2", "n2"]
    assert json.loads(output(results[job]))["overlap"] == "ok"
    if "running" in job:
        assert [threads[0]["name"] for threads in column(results[job], "threads")] == ["cat"] * 4


def test_a_policy_for_another_node_is_far(in_guest):
    assert column(in_guest["policy"], "verdict") == [["memory-far"]]


def test_far_pages_are_counted(in_guest):
    near, far = column(in_guest["pages"], "far_bytes")
    assert (near >> 20, far >> 20) == (0, 24)
    assert column(in_guest["pages"], "verdict") == [[], ["memory-far", "pages-far"]]


def test_a_real_quota_throttles(in_guest):
    found = {finding["id"] for finding in json.loads(in_guest["throttled"].stdout)["findings"]}
    assert {"cpu-throttled", "too-many-threads"} <= found
