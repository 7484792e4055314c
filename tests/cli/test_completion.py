"""The bash completion and the manual page, which both read the command's help."""

import re
import subprocess
from pathlib import Path

import pytest

PACKAGING = Path(__file__).parents[2] / "packaging"

COMPLETE = """
. "$1"
COMP_LINE=$2 COMP_POINT=${#2} COMP_WORDS=("${@:3}") COMP_CWORD=$(($# - 3))
_locus "$3" "${COMP_WORDS[-1]#[:=]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def output_of(locus, *command):
    path = {"PATH": f"{locus.binary.parent}:/usr/bin:/bin"}
    done = subprocess.run(command, cwd=locus.folder, env=path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("locus r", "report run rv1"),
        ("locus --v", "--version"),
        ("locus rv1 ", "encode decode"),
        ("locus rv1 decode --s", "--short"),
        ("locus plan --gpu-m", "--gpu-mask"),
        ("locus plan --domain ", "numa package gpu neighbours"),
        ("locus plan --domain=p", "package"),
        ("locus plan --memory-policy ", "preferred strict interleave"),
        ("locus plan --explain --ord", "--order"),
        ("locus plan -n ", ""),
        ("locus plan -o no", "node.xml notes"),
        ("locus plan --from example:fr", "frontier"),
        ("locus plan --from=example:fr", "frontier"),
        ("locus plan --from nod", "node.xml"),
        ("locus tasks nod", "node.xml"),
        ("locus tasks --output-dir no", "notes"),
        ("locus run -n 2 -- basenam", "basename"),
        ("locus exec -- cat --format no", "node.xml notes"),
        ("locus nonsense --x", ""),
    ],
)
def test_completion_offers(locus, line, offers):
    locus.file("node.xml", "")
    (locus.folder / "notes").mkdir()
    words = re.findall(r"[:=]|[^ :=]+|(?<= )$", line)
    offered = output_of(
        locus, "bash", "-c", COMPLETE, "", PACKAGING / "completion.bash", line, *words
    )
    assert set(offered.split()) == set(offers.split())


def test_the_manual_page_has_an_entry_for_every_flag_of_every_command(locus):
    output_of(locus, PACKAGING / "make-manual", "locus.1", "1.2.3", locus.binary)
    page = (locus.folder / "locus.1").read_text().replace("\\-", "-")
    sections = dict(re.findall(r"^\.SS locus (.*?)\n(.*?)(?=^\.S[SH])", page, re.M | re.S))
    commands = re.findall(r"^  (\S+(?: \S+)?)  ", locus.text("--help"), re.M)
    assert "rv1 decode" in commands
    assert list(sections) == commands
    for command, section in sections.items():
        flags = re.findall(r"^  (?:-\w,)?(--[\w-]+)", locus.text(*command.split(), "--help"), re.M)
        assert ["--help", *re.findall(r"^\.B (?:-\w, )?(--[\w-]+)", section, re.M)] == flags
