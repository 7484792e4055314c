"""The SPANK plugin under real Slurm. With cgroups, GPU 0 is on CPUs 4-7, and GPU 1 on 12-15."""

import pytest
from guest import BUILD, column, output, run_beside_slurm

PROBE = "/run/placement_probe"
BOTH = "srun -w n1 -n2 --mincpus=16 --gres=gpu:2"
AS_USER = "cd /tmp; setpriv --reuid 65534 --regid 65534 --clear-groups"
# While it holds GPU 0 and some cores, a second job starts.
SHARED = f"""first=$(sbatch --parsable -w n1 -c4 --mem=100 --gres=gpu:1 -o first --wrap \\
    "srun sh -c '{PROBE}; exec sleep 99'")
until [ -s first ]; do sleep 0.2; done
cat first
srun -w n1 -c12 --mem=100 --gres=gpu:1 {PROBE}
scancel $first"""

IN_GUEST_BESIDE_SLURM = {
    "not asked": f"srun -w n1 -n4 --mincpus=16 {PROBE}",
    "asked": f"srun -w n1 -n4 --mincpus=16 --locus {PROBE}",
    "asked of the job": f"salloc -w n1 --exclusive --locus='--cores-per-rank 1' srun -n2 {PROBE}",
    "two nodes": f"srun -N2 -n3 -c4 --locus {PROBE}",
}
IN_GUEST_BESIDE_PLUGIN = {
    "gres": "cat /run/gres.conf; scontrol show node n1 | grep Gres=",
    "plain": f"{BOTH} {PROBE}",
    "as a user": f"{AS_USER} {BOTH} --export=NONE {PROBE}",
    "off": f"{BOTH} --locus=off {PROBE}",
    "flags": f"{BOTH} --locus='--gpu-mask own --threads-per-core 1' {PROBE}",
    "defaults": f"echo 'cores-per-rank = 1' >site.toml; LOCUS_CONFIG=site.toml {BOTH} {PROBE}",
    "per task": f"srun -w n1 -n2 -c8 --gpus-per-task=1 {PROBE}",
    "own list": f"{BOTH} --cpu-bind=map_cpu:3,9 {PROBE}",
    "own level": f"{BOTH} --export=NONE --cpu-bind cores {PROBE}",
    "no binding": f"{BOTH} --cpu-bind=none {PROBE}",
    "only verbose": f"{BOTH} --cpu-bind=quiet {PROBE} --cpu-bind=none",
    "batch": f"sbatch -W -Q -w n1 -n2 --gres=gpu:2 -o batch --wrap {PROBE}; cat batch",
    "daemon": f"cp {PROBE} orted; {BOTH} ./orted",
    "exec inside": f"{BOTH} sh -c 'locus exec --domain package -- {PROBE}'",
    "bad flag": f"{BOTH} --locus=--pin-thread {PROBE}",
    "bad file": f"echo 'x = [' >bad.toml; LOCUS_CONFIG=bad.toml {BOTH} {PROBE}",
    # The planner waits in a pipe, where it can be found.
    "crash": f"""mkfifo stuck
        srun -w n1 --locus='--from stuck' {PROBE} &
        timeout 30 sh -c 'exec 3>stuck; sleep 1
            find /proc/[0-9]*/fd -lname "$PWD/stuck" -fprint holders 2>/dev/null 3>&-
            cut -d/ -f3 holders | grep -vx $$ | xargs kill -SEGV; sleep 1'
        wait $!""",
    "crowded": f"LOCUS_OPTIONS='--threads-per-core 1' srun -w n1 -n16 {PROBE}",
    "reserved": f"LOCUS_OPTIONS='--reserve-cpus 0' srun -w n1 -n8 -c2 {PROBE}",
    "shared": SHARED,
    "state": "sinfo -h -N -o %E",
}


def assert_unplaced(result):
    assert column(result, "threads") == [""] * len(column(result, "rank"))
    assert set(column(result, "policy")) == {"default"}


def test_an_opt_in_plugin_waits_to_be_asked(in_guest):
    assert_unplaced(in_guest["not asked"])
    assert column(in_guest["asked"], "cpulist") == ["0-3", "4-7", "8-11", "12-15"]
    assert column(in_guest["asked"], "page_nodes") == [{0}, {1}, {2}, {3}]
    assert column(in_guest["asked of the job"], "threads") == ["1", "1"]


def test_tasks_on_two_nodes_get_their_numbers_and_cores(in_guest):
    assert column(in_guest["two nodes"], "slurm_node") == ["n1", "n1", "n2"]
    assert column(in_guest["two nodes"], "threads") == ["2", "2", ""]


def test_slurm_accepts_our_gres_conf(in_guest):
    text = output(in_guest["gres"])
    assert "File=/dev/nvidia0 Cores=0-3 " in text
    assert "File=/dev/nvidia1 Cores=4-7 " in text
    assert "Gres=gpu:2(S:0-1)" in text


@pytest.mark.parametrize("job", ["plain", "as a user", "only verbose"])
def test_a_plain_step_is_placed_in_silence_and_sees_all_its_gpus(in_guest, job):
    assert column(in_guest[job], "cpulist") == ["4-7", "12-15"]
    assert column(in_guest[job], "page_nodes") == [{1}, {3}]
    assert column(in_guest[job], "gpu_mask") == ["0,1", "0,1"]
    assert "locus" not in in_guest[job].stderr


def test_flags_and_defaults_reach_the_tasks(in_guest):
    assert column(in_guest["flags"], "cpulist") == ["4,6", "12,14"]
    assert column(in_guest["flags"], "gpu_mask") == ["0", "1"]
    assert column(in_guest["defaults"], "cpulist") == ["4-5", "12-13"]


def test_a_task_in_a_device_cgroup_follows_the_gpu_that_it_can_open(in_guest):
    assert column(in_guest["per task"], "gpu_mask") == ["0", "0"]
    assert column(in_guest["per task"], "cpulist") == ["0-7", "8-15"]
    assert column(in_guest["per task"], "threads") == ["4", "4"]


@pytest.mark.parametrize("job", ["off", "own list", "own level", "no binding", "batch", "daemon"])
def test_it_stands_back(in_guest, job):
    assert_unplaced(in_guest[job])
    assert "locus" not in in_guest[job].stderr


def test_a_job_that_calls_locus_gets_what_it_would_without_the_plugin(in_guest):
    assert column(in_guest["exec inside"], "cpulist") == ["0-7", "8-15"]
    assert column(in_guest["exec inside"], "gpu_mask") == ["0", "1"]
    assert column(in_guest["exec inside"], "threads") == ["4", "4"]


@pytest.mark.parametrize(
    ("job", "cause"), [("bad flag", "pin-threads"), ("bad file", "bad.toml"), ("crash", "crashed")]
)
def test_a_fault_leaves_the_task_unplaced_and_the_node_up(in_guest, job, cause):
    assert_unplaced(in_guest[job])
    assert cause in in_guest[job].stderr
    assert "[not-placed]" in in_guest[job].stderr
    assert output(in_guest["state"]).split() == ["none", "none"]


def test_jobs_that_share_a_node_stay_in_their_cgroups(in_guest):
    assert column(in_guest["shared"], "gpu_mask") == ["0", "0"]
    assert column(in_guest["shared"], "cpulist") == ["0-3", "4-15"]


def test_a_default_never_puts_two_tasks_on_one_hardware_thread(in_guest):
    assert len(set(column(in_guest["crowded"], "cpulist"))) == 16
    assert "[default-unmet]" in in_guest["crowded"].stderr


def test_a_default_never_reserves_a_core_that_a_task_needs(in_guest):
    cores = {f"{cpu}-{cpu + 1}" for cpu in range(0, 16, 2)}
    assert set(column(in_guest["reserved"], "cpulist")) == cores
    assert "the default for reserve-cpus" in in_guest["reserved"].stderr


def test_a_misspelt_opt_in_places_nothing():
    line = f"optional {BUILD}/lib/spank_locus.so opt_in"
    done = run_beside_slurm({"job": "srun sh -c 'echo ${LOCUS_RANK-no}'"}, "--plugin", line)["job"]
    assert output(done) == "no\n"
    assert "gives locus 'opt_in', but it takes only 'opt-in'" in done.stderr
