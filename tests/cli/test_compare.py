"""`locus compare`. Figures come from --metric, so that no test depends on the machine's speed."""

import json
import os
import pty
import signal
import sys
from contextlib import suppress
from xml.etree import ElementTree

import pytest
from jobs import finished, is_alive, noted_pids, shell, started, wait_until

METRIC = ("--metric", r"took (\d+)")
DGX = ("--from", "example:dgx-h100")
HANG = "setsid sleep 99 & echo $$ $! >pids.new; mv pids.new pids.all; wait"


def by_variant(unbound="echo took 4", defaults="echo took 2", tried="echo took 1"):
    return (
        f"case $LOCUS_OPTIONS in *--unbound) {unbound};; *--pin-threads*) {tried};; "
        f"*) {defaults};; esac"
    )


def placed(locus, script, *flags, how="exec"):
    return [locus.binary, how, *map(str, flags), "--", *shell(script)]


def compare(locus, command, *flags, runs=2, **options):
    arguments = ("compare", "--runs", runs, "--format", "json", *flags, "--", *command)
    return json.loads(locus.text(*arguments, **options))


def verdicts(result):
    return [variant["verdict"] for variant in result["variants"]]


def logged(locus):
    """The lines of the file `log`, without the warm-up's."""
    return (locus.folder / "log").read_text().splitlines()[1:]


def test_gains_and_losses_follow_the_metrics_direction(locus):
    command = placed(locus, by_variant(tried="echo took 1; echo took 8"))
    result = compare(locus, command, *METRIC, "--try", "--pin-threads")
    assert [v["name"] for v in result["variants"]] == ["unbound", "defaults", "--pin-threads"]
    assert [v["ratio"] for v in result["variants"]] == pytest.approx([1, 2, 0.5])
    assert result["variants"][1]["interval"] == pytest.approx([2, 2])
    assert verdicts(result) == ["same", "faster", "slower"]
    assert (result["winner"], result["warnings"]) == (1, [])
    result = compare(locus, command, *METRIC, "--better", "higher", "--try=--pin-threads")
    assert verdicts(result) == ["same", "slower", "faster"]


def test_the_order_alternates_after_a_warm_up(locus):
    script = by_variant("echo U", "echo D", "echo T") + " >>log"
    result = compare(locus, placed(locus, script), "--try", "--pin-threads", runs=3)
    assert "".join(logged(locus)) == "UDTTDUUDT"
    assert [len(variant["figures"]) for variant in result["variants"]] == [3, 3, 3]


@pytest.mark.parametrize("how", ["run", "exec", "claim", "saved"])
def test_unbound_drops_cpus_and_threads_even_against_a_flag(locus, how):
    script = "echo $(env -u OMP_NUM_THREADS nproc) $OMP_NUM_THREADS >>log"
    one_core = (
        "--pin-threads",
        "--bind",
        "cpu",
        "--cores" if how == "claim" else "--cores-per-rank",
        1,
    )
    one_core += ("--threads-per-core", 1) + (("-n", 1) if how in ("run", "saved") else ())
    if how == "saved":
        locus.text("plan", *one_core, "-o", "plan.json")
        how, one_core = "exec", ("--plan", "plan.json")
    assert compare(locus, placed(locus, script, *one_core, how=how), runs=1)["warnings"] == []
    assert logged(locus) == [str(len(os.sched_getaffinity(0))), "1 1"]


def test_tasks_are_switched_too(locus):
    tasks = locus.file("tasks.txt", "echo threads $OMP_NUM_THREADS >>log\n")
    command = [locus.binary, "tasks", tasks, "--pin-threads"]
    assert compare(locus, command, runs=1)["warnings"] == []
    assert logged(locus) == ["threads", "threads 1"]


@pytest.mark.parametrize(("bind", "mask"), [("gpu,nic", "1"), ("nic", "")])
def test_unbound_keeps_the_users_options_and_gpu_mask_but_no_nic_list(locus, bind, mask):
    script = "echo $CUDA_VISIBLE_DEVICES/${UCX_NET_DEVICES:+listed} >>log"
    command = placed(locus, script, *DGX, "--local-rank", 1, "--local-size", 8)
    compare(locus, command, runs=1, env={"LOCUS_OPTIONS": f"--bind {bind} --transports ucx"})
    assert logged(locus) == [f"{mask}/", f"{mask}/listed"]


def test_a_variant_reaches_a_script_that_sets_locus_options_itself(locus):
    rank = f"{locus.binary} exec -- sh -c 'echo $LOCUS_CORES $OMP_PROC_BIND >>log'"
    script = f"LOCUS_OPTIONS='--cores-per-rank 1' {rank}"
    compare(locus, shell(script), "--try", "--pin-threads", runs=1)
    assert logged(locus) == ["1", "1", "1 spread"]


def test_a_variant_without_effect_is_named(locus):
    command = placed(locus, "true", "--domain", "numa", "--quiet")
    tries = ("--try", "--domain package", "--try", "--cores-per-rank 9999")
    typed, unmet = compare(locus, command, *tries)["warnings"]
    assert "its --domain has no effect" in typed
    assert unmet.startswith("'--cores-per-rank 9999': the default for cores-per-rank")


def test_the_winner_is_a_configuration_file(locus):
    flags = """--pin-threads --mps=no --spare-cores 01 --cpus 0-9999 --nics '^a"b\\c' --quiet"""
    command = shell(f"{locus.binary} exec -- true; {by_variant()}")
    text = locus.text("compare", "--runs", 2, *METRIC, "--try", flags, "--", *command)
    config = locus.file("config.toml", text[text.index("\n#") :])
    options = locus.json("config", env={"LOCUS_CONFIG": str(config)})["options"]
    assert {name: o["value"] for name, o in options.items() if o["from"] != "built in"} == {
        "pin-threads": "yes",
        "mps": "no",
        "spare-cores": "1",
        "cpus": "0-9999",
        "nics": '^a"b\\c',
        "quiet": "yes",
    }


def test_where_placement_loses_the_lines_turn_it_off(locus):
    result = compare(locus, placed(locus, by_variant(defaults="echo took 9")), *METRIC)
    assert result["config"] == 'bind = "gpu"\n'


@pytest.mark.parametrize(
    ("script", "cause", "last"),
    [
        ("seq 99; printf 'no route' >&2; exit 3", "exited with status 3", "no route"),
        ("echo bye; kill -TERM 0", "killed by SIGTERM", "bye"),
        ("echo silent", "no line that --metric matches", "silent"),
        ("echo took 0", "no number above 0", "took 0"),
    ],
)
def test_a_failed_variant_is_reported_and_the_others_go_on(locus, script, cause, last):
    command = placed(locus, by_variant(defaults=script))
    result = compare(locus, command, *METRIC, "--try", "--pin-threads")
    assert verdicts(result) == ["same", "failed", "faster"]
    failed = result["variants"][1]
    assert cause in failed["failure"]
    assert (failed["ratio"], failed["output"][-1]) == (None, last)


def test_a_hung_variant_is_ended_with_all_that_it_started(locus):
    command = placed(locus, by_variant(defaults=HANG))
    result = compare(locus, command, *METRIC, "--try", "--pin-threads")
    assert verdicts(result) == ["same", "hung", "faster"]
    assert [is_alive(pid) for pid in noted_pids(locus.folder)] == [False, False]


def test_without_any_result_the_status_is_1(locus):
    done = locus.run("compare", "--timeout", 0.05, "--", "sleep", 99)
    assert (done.returncode, done.stdout.count("hung\n"), done.stderr) == (1, 2, "")
    assert "no-such-program" in locus.refusal(127, "compare", "--", "no-such-program")


def test_ctrl_c_gives_what_was_measured_and_leaves_nothing(locus):
    script = f"echo >>log; [ $(wc -l <log) -lt 6 ] || {{ {HANG}; }}; {by_variant()}"
    argv = [locus.binary, "compare", *METRIC, "--format", "json", "--", *placed(locus, script)]
    with started(argv, locus.folder) as process:
        wait_until((locus.folder / "pids.all").exists)
        os.killpg(process.pid, signal.SIGINT)
        result = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == -signal.SIGINT
    assert (result["complete"], verdicts(result)) == (False, ["same", "faster"])
    assert [is_alive(pid) for pid in noted_pids(locus.folder)] == [False, False]


def test_a_command_that_never_reaches_locus_has_no_winner(locus):
    done = locus.run("compare", "--runs", 2, *METRIC, "--", *shell(by_variant()))
    assert done.stderr.count("never reached locus") == 1
    assert "No winner" in done.stdout


@pytest.mark.parametrize(
    ("command", "env"),
    [
        (["true"], {"SLURM_JOB_ID": "1"}),
        (shell(": /usr/bin/srun app"), {}),
        (
            [
                sys.executable,
                "-Sc",
                "import _socket, time; s = _socket.socketpair(); time.sleep(.4)",
            ],
            {},
        ),
    ],
)
def test_that_is_not_claimed_where_ranks_may_be_elsewhere(locus, command, env):
    (warning,) = compare(locus, command, runs=1, env=env)["warnings"]
    assert warning.startswith("no rank has told")


def test_a_rank_out_of_the_sockets_reach_answers_on_stderr(locus):
    far = 'SLURM_LOCUS_VARIANT="$SLURM_LOCUS_VARIANT --receipt elsewhere"'
    command = shell(f"printf '7: ' >&2; {far} {locus.binary} exec --domain numa -- true")
    (warning,) = compare(locus, command, "--try", "--domain package")["warnings"]
    assert "its --domain has no effect" in warning


def test_each_run_reads_a_file_from_its_start_and_a_pipe_not_at_all(locus):
    command = placed(locus, "echo $(cat) >>log")
    with locus.file("input", "words").open() as stdin:
        finished([locus.binary, "compare", "--runs=1", "--", *command], locus.folder, stdin=stdin)
    compare(locus, command, runs=1, stdin="piped")
    assert logged(locus) == ["words", "words", "", "", ""]


def test_the_metric_is_found_in_huge_and_binary_output(locus):
    script = r"""head -c 3000000 /dev/zero | tr '\0' a; printf '\0 took 5\r\n'
        seq 9999; echo a took 7 >&2"""
    result = compare(locus, placed(locus, script), "--metric", r"^.* took ([\d.]+)$", runs=1)
    assert [variant["figures"] for variant in result["variants"]] == [[5], [5]]


def test_the_plot_keeps_users_text_as_text(locus):
    hostile = "--nics '^</text><script>&'"
    command = shell(f"{by_variant(tried='exit 1')} # <script>")
    tries = ("--try", hostile, "--try", "--pin-threads")
    files = ("-o", "result.json", "--plot", "plot.svg")
    table = locus.text("compare", "--runs", 2, *METRIC, *tries, *files, "--", *command)
    plot = ElementTree.parse(locus.folder / "plot.svg")
    assert {hostile, "2.000 faster", "failed"} <= {element.text for element in plot.iter()}
    assert not [element for element in plot.iter() if "script" in element.tag]
    assert hostile in table
    assert json.loads((locus.folder / "result.json").read_text())["variants"][2]["name"] == hostile


def test_only_a_terminal_gets_the_progress_bar(locus):
    arguments = ("compare", "--runs", 1, "--", *placed(locus, "echo noise >&2"))
    assert locus.run(*arguments).stderr == ""
    screen, terminal = pty.openpty()
    locus.text(*arguments, stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # a terminal's end
        while block := os.read(screen, 4096):
            shown += block
    os.close(screen)
    assert b"] 2/3 runs" in shown
    assert shown.endswith(b"\x1b[K")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--try", "--pin-thread"], "'pin-threads'"),
        (["--try", " "], "give it flags"),
        (["--try", "--unbound"], "unknown"),
        (["--metric", "took ("], "no regular expression"),
        (["--metric", r"took.*?(\d+)"], "'*?'"),
        (["--better", "higher"], "--metric"),
        (["--runs", 0], "from 1"),
        (["--plot", "no/such/plot.svg"], "cannot write"),
        (["--plot", "a", "-o", "a"], "of its own"),
    ],
)
def test_a_slip_is_refused_before_any_run(locus, flags, message):
    assert message in locus.refusal(2, "compare", *flags, "--", "touch", "ran")
    assert not (locus.folder / "ran").exists()


AFTER, BEFORE = "rate: ([0-9.]+)", "([0-9.]+) items"


def printing(locus, pattern, unbound, defaults):
    script = by_variant(f'echo "{unbound}"', f'echo "{defaults}"')
    return compare(locus, placed(locus, script), "--metric", pattern, "--better=higher", runs=1)


@pytest.mark.parametrize(
    ("pattern", "text", "figure"),
    [
        (AFTER, "rate: 1.2e+03", 1200),
        (AFTER, "rate: 1.2D+03", 1200),
        (AFTER, "rate: 1,200.5, loss 3", 1200.5),
        (AFTER, "rate: 1'200'000 GB/s", 1_200_000),
        (AFTER, "rate: 1.5.", 1.5),
        (BEFORE, "5e-3 items", 0.005),
        (BEFORE, "1,200.0 items", 1200),
        (r".*([0-9.]+)", "rate.....12.5", 12.5),
        (r"rate: (\d+)", "rate: 1.9ms", 1.9),
        (r"^8,([0-9.]+),", "8,200,300", 200),
    ],
)
def test_the_metric_is_the_whole_number(locus, pattern, text, figure):
    variants = printing(locus, pattern, text, text)["variants"]
    assert [variant["figures"] for variant in variants] == [[figure], [figure]]


@pytest.mark.parametrize(
    ("pattern", "text", "cause"),
    [
        (AFTER, "rate: 1,5", "'1,5', which can be read in several ways"),
        (AFTER, "rate: 1.200,5", "several ways"),
        (AFTER, "rate: 1:30", "several ways"),
        (AFTER, "rate: 1.2k", "'1.2k', but an earlier run printed '900'"),
        (BEFORE, "-3 items", "'-3' as its metric, which is no number above 0"),
        ("rate: (.*)", "rate: nan", "'nan' as its metric"),
        (AFTER, "nothing", "no line"),
    ],
)
def test_a_metric_that_cannot_be_read_gives_no_advice(locus, pattern, text, cause):
    result = printing(locus, pattern, "900 items; rate: 900", text)
    assert cause in result["variants"][1]["failure"]
    assert (result["winner"], result["config"]) == (None, "")


def test_a_plot_is_refused_a_name_of_another_format(locus):
    done = locus.run("compare", "--plot", "p.PNG", "--", "touch", "ran")
    assert (done.returncode, (locus.folder / "ran").exists()) == (2, False)
    assert "--plot writes SVG, not .png" in done.stderr
