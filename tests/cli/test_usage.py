"""Slips on the command line."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "--form", "svg"], "'--form' is no flag"),
        (["check", "node.xml"], "goes after --from"),
        (["show", "--from", "a", "--from", "b"], "--from is given more than once"),
        (["discover", "-o", "node.xml"], "--format hwloc or --format nccl"),
        (["show", "-o", "node.png"], ".svg or .html"),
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
