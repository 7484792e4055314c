"""`locus exec` with launchers' variables imitated; tests/lab has the real launchers."""

import json
import os

import pytest

CPUS = sorted(os.sched_getaffinity(0))


def open_mpi(rank, size):
    numbers = {"RANK": rank, "LOCAL_RANK": rank, "SIZE": size, "LOCAL_SIZE": size}
    return {f"OMPI_COMM_WORLD_{name}": str(number) for name, number in numbers.items()}


def report(locus, *flags, **options):
    return locus.json("exec", "--report", *flags, **options)


def test_ranks_divide_the_launchers_cpus_although_it_bound_them_all_to_one(locus):
    plan = locus.json("plan", "-n", 2, "--oversubscribe")["ranks"]
    for row in plan:
        found = report(
            locus,
            "--oversubscribe",
            env=open_mpi(row["rank"], 2),
            preexec_fn=lambda: os.sched_setaffinity(0, CPUS[:1]),
        )
        assert (found["launcher"], found["cpulist"]) == ("openmpi", row["cpulist"])


def test_without_a_launcher_it_is_one_rank_inside_its_mask(locus):
    found = report(locus, preexec_fn=lambda: os.sched_setaffinity(0, CPUS[-1:]))
    assert (found["launcher"], found["local_size"], found["cpulist"]) == ("none", 1, str(CPUS[-1]))


def test_it_becomes_the_command(locus):
    script = 'echo $$ $LOCUS_RANK/$LOCUS_SIZE "$1"; exit 3'
    flags = ("--oversubscribe", "--report")
    with locus.start("exec", *flags, "sh", "-c", script, "sh", "[a,b]", env=open_mpi(1, 2)) as rank:
        out, err = rank.communicate()
    assert (rank.returncode, out) == (3, f"{rank.pid} 1/2 [a,b]\n")
    assert err.startswith("rank 1 on ")
    assert "absent" in locus.refusal(127, "exec", "--", "./absent")


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (open_mpi(2, 2), "OMPI_COMM_WORLD_LOCAL_RANK is 2"),
        (open_mpi(0, 2) | {"OMPI_COMM_WORLD_SIZE": "1"}, "OMPI_COMM_WORLD_SIZE"),
        (open_mpi("x", 2), "'x'"),
        ({"PMIX_RANK": "3"}, "--local-rank"),
        (
            {"SLURM_LOCALID": "0", "SLURM_NODEID": "2", "SLURM_STEP_TASKS_PER_NODE": "1(x2)"},
            "NODEID",
        ),
        ({"LOCAL_RANK": "4000"}, "LOCAL_WORLD_SIZE"),
    ],
)
def test_a_rank_that_cannot_be_placed_runs_as_it_is_unless_flags_ask_for_more(locus, env, cause):
    done = locus.run("exec", "--", "sh", "-c", "echo ran $LOCUS_RANK", env=env)
    assert (done.returncode, done.stdout) == (0, "ran\n")
    assert "not placed" in done.stderr
    assert cause in done.stderr
    assert cause in locus.refusal(125, "exec", "--cores-per-rank", 1, "--", "echo", "ran", env=env)


def test_more_ranks_than_cpus_all_start_with_one_warning(locus):
    size = len(CPUS) + 1
    ranks = [locus.run("exec", "--", "true", env=open_mpi(rank, size)) for rank in range(size)]
    assert {rank.returncode for rank in ranks} == {0}
    assert "".join(rank.stderr for rank in ranks).count("ranks share") == 1
    flags = ("--cores-per-rank", 1, "--", "true")
    assert "--oversubscribe" in locus.refusal(125, "exec", *flags, env=open_mpi(0, size))


def test_local_rank_alone_is_placed_as_one_of_a_rank_for_each_gpu(locus):
    command = ("printenv", "CUDA_VISIBLE_DEVICES", "LOCUS_DEVICE", "LOCUS_CORES")
    flags = ("exec", "--from", "example:dgx-h100", "--bind", "gpu", "--", *command)
    assert locus.text(*flags, env={"LOCAL_RANK": "5"}).split() == ["0,1,2,3,4,5,6,7", "5", "14"]
    assert "guesses 8" in locus.run(*flags, env={"LOCAL_RANK": "0"}).stderr


@pytest.mark.parametrize(
    ("transport", "variable", "file", "env"),
    [
        ("nccl", "NCCL_IB_HCA", ".nccl.conf", {"HOME": "."}),
        ("nccl", "NCCL_IB_HCA", "site.conf", {"NCCL_CONF_FILE": "site.conf"}),
        ("ucx", "UCX_NET_DEVICES", "ucx.conf", {}),
        ("ucx", "UCX_NET_DEVICES", "conf/ucx.conf", {"UCX_CONFIG_DIR": "conf"}),
        ("ucx", "UCX_NET_DEVICES", "ucx/etc/ucx/ucx.conf", {"LD_LIBRARY_PATH": "ucx/lib"}),
    ],
)
def test_a_list_in_the_librarys_own_file_is_the_users(locus, transport, variable, file, env):
    source = ("--from", "example:dgx-h100")
    flags = (*source, "--transports", transport, "--bind", "nic")
    locus.text("plan", *flags, "-n", 1, "-o", "plan.json")

    def values():
        ways = (flags, (*source, "--plan", "plan.json"))
        return {locus.run("exec", *way, "printenv", variable, env=env).stdout != "" for way in ways}

    assert values() == {True}
    for folder in ("conf", "ucx/lib", "ucx/etc/ucx"):
        (locus.folder / folder).mkdir(parents=True)
    locus.file(file, f"\ufeff# the site's\r\n{variable} = mlx5_1\r\n")
    assert values() == {False}


def test_mpibinds_restriction_may_be_a_file(locus):
    locus.file("restrict", "# application cores\n1-7\n")
    plan = locus.json(
        "plan", "--from", "example:frontier", "-n", 1, env={"MPIBIND_RESTRICT": "restrict"}
    )
    assert plan["ranks"][0]["cpulist"] == "1-7"


def test_flags_stand_in_for_an_unknown_launcher(locus):
    flags = ("--local-rank", 1, "--local-size", 2, "--oversubscribe")
    assert report(locus, *flags, env={"PMIX_RANK": "3"})["local_rank"] == 1


def test_a_saved_plan_is_applied_as_it_was_edited(locus):
    plan = locus.json("plan", "-n", 2, "--oversubscribe")
    plan["ranks"][1] |= {"cpulist": str(CPUS[0]), "env": {"MINE": "a b", "GONE": None}}
    locus.file("plan.json", json.dumps(plan))
    script = 'echo "$MINE" ${GONE-unset} $(grep Cpus_allowed_list /proc/self/status)'
    env = open_mpi(1, 2) | {"GONE": "1"}
    out = locus.text("exec", "--plan", "plan.json", "--", "sh", "-c", script, env=env)
    assert out == f"a b unset Cpus_allowed_list: {CPUS[0]}\n"


@pytest.mark.parametrize(
    ("edit", "size", "flags", "cause"),
    [
        ({"host": "elsewhere"}, 1, (), "'elsewhere'"),
        ({}, 2, (), "the plan is for 1 rank"),
        ({"cpulist": "60000"}, 1, (), "CPUs 60000"),
        ({}, 1, ("--cores-per-rank", 1), "--cores-per-rank"),
    ],
)
def test_a_plan_for_another_job_is_refused(locus, edit, size, flags, cause):
    plan = locus.json("plan", "-n", 1)
    plan["ranks"][0] |= edit
    locus.file("plan.json", json.dumps(plan))
    command = ("exec", "--plan", "plan.json", *flags, "--", "true")
    assert cause in locus.refusal(125, *command, env=open_mpi(0, size))


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/job/step\n",
            "sys/fs/cgroup/job/cpu.max": "250000 100000\n",
            "sys/fs/cgroup/job/step/cpu.max": "max 100000\n",
        },
        {
            "proc/self/cgroup": "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "250000\n",
            "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
        },
    ],
)
def test_a_cgroup_quota_caps_the_threads(locus, files):
    for name, text in (files | {"sys/devices/system/cpu/online": "0-7\n"}).items():
        (locus.folder / name).parent.mkdir(parents=True, exist_ok=True)
        locus.file(name, text)
    locus.text("discover", "--from", ".", "-o", "node.json")
    for source in (".", "node.json"):
        assert locus.json("plan", "--from", source)["ranks"][0]["env"]["OMP_NUM_THREADS"] == "2"


def test_variables_follow_edited_gpus_and_nics(locus):
    source = ("--from", "example:dgx-h100")
    plan = locus.json(
        "plan", *source, "-n", 1, "--gpus-per-rank", 1, "--bind", "gpu,nic", "--transports", "ucx"
    )
    plan["ranks"][0] |= {"gpus": [5], "nics": ["mlx5_9"]}
    locus.file("plan.json", json.dumps(plan))
    command = ("printenv", "CUDA_VISIBLE_DEVICES", "UCX_NET_DEVICES", "LOCUS_NICS")
    out = locus.text("exec", *source, "--plan", "plan.json", "--", *command)
    assert out.split() == ["5", "mlx5_9:1", "mlx5_9"]


def test_run_in_place_of_exec_gets_a_warning(locus):
    assert "`locus exec`" in locus.run("run", "-n", 1, "--", "true", env=open_mpi(1, 2)).stderr
    assert "launcher" not in locus.run("run", "-n", 1, "--", "true", env=open_mpi(0, 1)).stderr


def test_a_choice_of_gpus_for_opencl_or_sycl_is_kept(locus):
    node = locus.text("discover", "--from", "example:frontier")
    plan = locus.json("plan", "--from", "example:frontier", env={"GPU_DEVICE_ORDINAL": "1"})
    assert [rank["env"]["ROCR_VISIBLE_DEVICES"] for rank in plan["ranks"]] == ["1"]
    locus.file("intel.json", node.replace('"amd"', '"intel"'))
    plan = locus.json("plan", "--from", "intel.json", env={"ONEAPI_DEVICE_SELECTOR": "*:1"})
    assert "ZE_AFFINITY_MASK" not in plan["ranks"][0]["env"]
    assert "ONEAPI_DEVICE_SELECTOR" in plan["warnings"][0]


@pytest.mark.parametrize(
    ("arguments", "env", "warns"),
    [
        (["train.py"], {}, True),
        (["--no-python", "locus", "exec", "--", "python"], {}, False),
        (["train.py"], open_mpi(0, 2), False),
    ],
)
def test_a_launcher_in_the_place_of_the_program_is_named(locus, arguments, env, warns):
    launcher = locus.file("torchrun", "#!/bin/sh\necho started\n")
    launcher.chmod(0o755)
    done = locus.run("exec", "--", launcher, *arguments, env=env)
    assert (done.returncode, done.stdout) == (0, "started\n")
    assert ("[launcher-inside]" in done.stderr) == warns
