"""`locus report` on lines that tests write, and on real probes of a model of this machine."""

import json
import os
import random
import shutil

import pytest
from captures import folder, function, tar_of
from checkups import NVIDIA, adapter

CPUS = sorted(os.sched_getaffinity(0))[:2]
two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
GPUS = ["0000:00:00.0", "0000:01:00.0"]


def line(rank, size, host="n1", cpus=None, gpus=(), **more):
    """As a probe prints it. Without `cpus`, eight ranks of a node have one each."""
    keys = {"rank": rank, "local_rank": rank % 8, "launcher": "srun", "host": host, "size": size}
    keys |= {"cpulist": cpus or str(rank % 8), "memory_policy": "local", "memory_nodes": []}
    keys |= {"gpus": list(gpus), "gpu_addresses": [GPUS[gpu] for gpu in gpus], "job_gpus": 2}
    return json.dumps(keys | {"nics": [], "findings": {}} | more) + "\n"


def judged(locus, *flags, **options):
    done = locus.run("report", "--format", "json", *flags, **options)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert done.returncode == (1 if report["findings"] else 0)
    return report


def verdicts(report):
    return [" ".join(rank["verdict"]) for rank in report["ranks"]]


def rows(text):
    return [row.split() for row in text.split("\n\n")[0].splitlines()[1:]]


def test_ten_thousand_ranks_in_any_order_fold_into_the_rows_of_a_node(locus):
    lines = [line(rank, 10_000, f"n{rank // 8:04}") for rank in range(10_000)]
    lines[4001] = line(4001, 10_000, "n0500", "0")
    random.Random(1).shuffle(lines)
    done = locus.run("report", stdin="".join(lines))
    table = rows(done.stdout)
    assert (done.returncode, len(table)) == (1, 16)
    assert "n[0000-0499,0501-1249]" in table[0]
    assert [(row[0], row[-1]) for row in table[8:11]] == [
        ("4000", "cores-shared"),
        ("4001", "cores-shared"),
        ("4002", "ok"),
    ]
    assert done.stdout.endswith("10000 ranks on 1250 nodes. Overlap: bad. Distance: ok.\n")


def test_folded_ranks_show_their_pattern_and_all_unfolds_them(locus):
    text = "".join(line(rank, 12, f"n{rank % 6}", str(rank // 6)) for rank in range(12))
    assert [row[:2] for row in rows(locus.text("report", stdin=text))] == [
        ["0-5", "n[0-5]"],
        ["6-11", "n[0-5]"],
    ]
    unfolded = rows(locus.text("report", "--all", stdin=text))
    assert [row[0] for row in unfolded] == [str(rank) for rank in range(12)]
    text = "".join(line(rank, 12, f"n{rank // 2}", str(rank % 2)) for rank in range(12))
    assert rows(locus.text("report", stdin=text))[1][0] == "1,3,...,11"


def test_tags_banners_and_line_ends_change_nothing(locus):
    first, second = line(0, 2), line(1, 2)
    noisy = (
        '\ufeff== Welcome {user} ==\n\n{"rank": 7, "loss": 0.1}\n'
        f"[1,1]<stdout>:50%...{second.strip()} done}}\n  0: {first}{first}"
    ).replace("\n", "\r\n")
    clean = locus.text("report", stdin=first + second)
    assert locus.text("report", "--input", locus.file("job.out", noisy)) == clean


def test_its_own_json_can_be_read_again(locus):
    report = judged(locus, stdin=line(0, 2, cpus="0") + line(1, 2, cpus="0"))
    saved = locus.run("report", "--format", "json", stdin=line(0, 2) + line(1, 2, cpus="0")).stdout
    assert judged(locus, stdin=saved) == report


def test_missing_and_damaged_lines_are_named(locus):
    report = judged(locus, stdin=line(0, 4) + line(2, 4)[:-20] + "\n" + line(3, 4))
    assert report["findings"][0]["evidence"] == "no line has come from 2 of 4 ranks: 1-2"
    assert report["not_checked"][0]["reason"].startswith("line 2 is damaged")
    assert report["overlap"] == "open"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("rank 0 on n1 (local 0 of 1, launcher none): CPUs 0\n", "--report --format json"),
        (line(0, 1, cpus="many"), "line 1 is damaged (cpulist"),
        (line(0, 1, gpus=[0], device=1), "device"),
        (line(0, 1, pid=5) + line(0, 1, pid=6), "the output of one launch"),
    ],
)
def test_other_input_is_refused(locus, text, message):
    assert message in locus.refusal(2, "report", stdin=text)


def test_names_cannot_steer_the_terminal(locus):
    text = line(0, 1, "\x1b[2J", nic_setting="X=\x1b[2J", findings={"gpu-far": "\x1b[2J"})
    assert "\x1b" not in locus.run("report", stdin=text).stdout


def test_smt_siblings_overlap_unless_that_is_ignored(locus):
    text = "".join(line(rank, 2, cpus=str(rank), core_cpulist="0-1") for rank in range(2))
    assert "SMT siblings" in judged(locus, stdin=text)["findings"][0]["evidence"]
    assert verdicts(judged(locus, "--ignore", "cores-shared", stdin=text)) == ["", ""]


@pytest.mark.parametrize(
    ("gpus", "more", "overlap"),
    [
        ([[0], [1]], {}, "ok"),
        ([[0], [0]], {}, "bad"),
        ([[0], [0]], {"job_gpus": 1}, "open"),
        ([[0], [0], [1]], {}, "open"),
        ([[0, 1], [0, 1]], {}, "open"),
        ([[0, 1], [0, 1]], {"device": 0}, "bad"),
        ([[0, 1], [1, 0]], {"device": 0}, "ok"),
    ],
)
def test_only_an_uneven_split_of_gpus_is_bad(locus, gpus, more, overlap):
    text = "".join(line(rank, len(gpus), gpus=own, **more) for rank, own in enumerate(gpus))
    assert judged(locus, stdin=text)["overlap"] == overlap


@pytest.fixture
def model(locus):
    """Each of two CPUs has a package, a NUMA node, a GPU and a NIC."""
    files = folder("sys/devices/system/cpu", online=",".join(map(str, CPUS)))
    for node, cpu in enumerate(CPUS):
        alone = {"thread_siblings_list": cpu, "core_siblings_list": cpu}
        files |= folder(f"sys/devices/system/cpu/cpu{cpu}/topology", **alone)
        files |= folder(f"sys/devices/system/node/node{node}", cpulist=cpu)
        files |= function(f"sys/devices/pci0000:0{node}/{GPUS[node]}", 0x0302, NVIDIA, node)
        files |= adapter(f"sys/devices/pci0000:0{node}/0000:0{node}:01.0", f"mlx5_{node}", node)
    (locus.folder / "model.tar").write_bytes(tar_of(files))
    return "--from", "model.tar"


def launch(*prefixes, framework=False):
    """A launch line whose ranks start behind these words."""
    size = len(prefixes)
    rank, local, count = (
        ("RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
        if framework
        else ("PMI_RANK", "MPI_LOCALRANKID", "MPI_LOCALNRANKS")
    )
    ranks = [
        f'{rank}={n} {local}={n} {count}={size} env {words} "$@" &'
        for n, words in enumerate(prefixes)
    ]
    return "--", "sh", "-c", " ".join(ranks) + " wait", "sh"


def on(cpu, variables=""):
    return f"{variables} taskset -c {CPUS[cpu]}"


@two_cpus
def test_unbound_ranks_without_a_mask_are_shown_as_that(locus, model):
    done = locus.run("report", *model, *launch("", ""))
    assert done.returncode == 1
    for row in rows(done.stdout):
        assert " ".join(row).endswith("(all) 0-1 local any of 2 any cores-shared")
    assert done.stdout.endswith("Overlap: bad. Distance: open.\n")


@two_cpus
def test_each_rank_judges_its_gpu_and_nic(locus, model):
    first = on(0, "CUDA_VISIBLE_DEVICES=1 UCX_NET_DEVICES=mlx5_1:1")
    second = on(1, "CUDA_VISIBLE_DEVICES=0 NCCL_IB_HCA=mlx5_1")
    report = judged(locus, *model, *launch(first, second))
    assert [rank["own_gpus"] for rank in report["ranks"]] == [[GPUS[1]], [GPUS[0]]]
    assert verdicts(report) == ["gpu-far", "gpu-far transport-nic-far"]


@two_cpus
def test_local_rank_selects_the_gpu(locus, model):
    report = judged(locus, *model, *launch(on(0), on(1), framework=True))
    assert [rank["own_gpus"] for rank in report["ranks"]] == [[GPUS[0]], [GPUS[1]]]
    assert (report["overlap"], report["distance"]) == ("ok", "ok")


@two_cpus
@pytest.mark.parametrize("mask", ["own", "all"])
def test_the_ranks_of_locus_run_have_their_rows_of_the_plan(locus, model, mask):
    run = (locus.binary, "run", *model, "--bind", "cpu,gpu,nic", "--gpu-mask", mask, "--tag-output")
    report = judged(locus, *model, "--", *run, "--")
    assert [(r["rank"], r["cpulist"], r["own_gpus"], r["nics"]) for r in report["ranks"]] == [
        (n, str(CPUS[n]), [GPUS[n]], [f"mlx5_{n}"]) for n in range(2)
    ]
    assert report["findings"] == report["not_checked"] == []


def test_the_lines_of_exec_make_the_same_table(locus):
    text = locus.text("exec", "--report", "--format", "json")
    probed = locus.text("report", "--", locus.binary, "exec", "--")
    assert locus.text("report", stdin=text) == probed


def test_a_launcher_that_fails_is_named_and_its_output_kept(locus):
    done = locus.run("report", "--", "sh", "-c", "echo no nodes; exit 3")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("no nodes\nlocus: 'sh' ended with status 3")
    done = locus.run("report", "--", "sh", "-c", '"$@"; exit 3', "sh")
    assert (done.returncode, len(rows(done.stdout))) == (1, 1)


@two_cpus
@pytest.mark.parametrize(("second", "found"), [(0, 1), (1, 0)])
def test_check_finds_two_ranks_on_one_cpu(locus, second, found):
    probes = judged(locus, *launch(on(0), on(1)))
    if probes["overlap"] == "bad":
        pytest.skip("the CPUs are SMT siblings")
    _, _, *command = launch(on(0), on(second))
    for _ in range(2):
        done = locus.run(*command, locus.binary, "check", executable=shutil.which("sh"))
        assert done.stdout.count("cores-shared") == found


def test_a_probe_counts_the_threads_that_its_variables_ask_for(locus):
    done = locus.run("report", "--", "env", "OMP_NUM_THREADS=9999")
    assert "OMP_NUM_THREADS asks for 9999 threads, but the rank" in done.stdout
    assert (done.returncode, done.stdout.endswith(" Also found: too-many-threads.\n")) == (1, True)


def test_each_rank_may_have_a_file_of_its_own(locus):
    for name, text in {"out.0": line(0, 2), "out.1": line(1, 2, cpus="0"), "out.2": ""}.items():
        (locus.folder / name).write_text(text)
    report = judged(locus, "--input", "out.0", "out.1", "out.2")
    assert verdicts(report) == ["cores-shared"] * 2
    assert report["findings"][0]["evidence"] == "another rank may run on CPU 0 too"


def test_redirected_output_is_named_as_the_cause(locus):
    done = locus.run("report", "--", "true", "-o", "out.%t")
    assert (done.returncode, "'-o' has redirected" in done.stderr) == (2, True)
    assert "--input FILE..." in done.stderr


@pytest.mark.parametrize("command", ["report --ignore", "check --ignore", "explain"])
def test_a_mistyped_id_is_answered_with_the_nearest(locus, command):
    done = locus.run(*command.split(), "core-shared")
    assert (done.returncode, "gpu-far" in done.stderr) == (2, False)
    assert "the nearest is 'cores-shared', and `locus explain`" in done.stderr
