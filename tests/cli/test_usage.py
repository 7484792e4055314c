"""Slips on the command line."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "--form", "svg"], "'--form' is no flag, but --format is"),
        (["show", "--colourless"], "'--colourless' is no flag; see"),
        (["compare", "--run=3", "--", "true"], "is no flag, but --runs is"),
        (["check", "node.xml"], "or --from"),
        (["show", "--from", "a", "--from", "b"], "--from: it is given more than once"),
        (["discover", "-o", "node.xml"], "--format json|hwloc|nccl"),
        (["show", "-o", "node.png"], "--format text|json|svg|html"),
        (["plan", "-o", "plan.svg"], "tells no format"),
        (["groups", "plan.json"], "goes after --plan"),
        (["tasks", "-", "--timeout", "10m"], "a number of seconds"),
    ],
)
def test_a_slip_is_named(locus, arguments, message):
    assert message in locus.refusal(2, *arguments)


@pytest.mark.parametrize("command", ["show", "discover", "plan"])
def test_the_output_never_replaces_an_input(locus, command):
    text = locus.text("discover", "--from", "example:frontier")
    node = locus.file("node", text)
    assert "would replace the input" in locus.refusal(2, command, "--from", node, "-o", "./node")
    assert node.read_text() == text


def test_the_outputs_name_tells_the_format_unless_a_flag_does(locus):
    locus.text("plan", "-o", "plan.JSON")
    assert (locus.folder / "plan.JSON").read_text() == locus.text("plan", "--format", "json")
    locus.text("plan", "-o", "plan.json", "--format", "table")
    assert (locus.folder / "plan.json").read_text() == locus.text("plan")


def test_failed_tasks_in_a_journal_come_with_the_next_step(locus):
    arguments = ("tasks", "-", "--journal", "journal")
    assert "--retry-failed" in locus.run(*arguments, stdin="false\n").stdout
    assert "--retry-failed" not in locus.text(*arguments, stdin="true\n")


def test_findings_name_their_host(locus):
    done = locus.run("check", "--from", "example:dgx-h100", env={"NCCL_IB_DISABLE": "1"})
    assert done.stdout.startswith("On dgx-h100:\n")
