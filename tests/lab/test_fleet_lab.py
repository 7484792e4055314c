"""A fleet's snapshots collected under srun, and its page in a real browser."""

import json
import shutil

import pytest
from browser import chromium
from guest import output, run_beside_slurm
from machines.files import folder
from machines.names import machine_named

MARKUP = "<img src=x onerror=\"window.broken='1'\">&amp;"
CLOSING = "</li></ul></script><script>window.broken=1</script>"
SHOWN = """[...document.querySelectorAll(".nodes li")]
  .filter(node => node.checkVisibility()).map(node => node.textContent)"""


def test_one_line_collects_the_snapshots_under_srun():
    line = """
        srun -N 2 --exclusive locus snapshot -o nodes/
        locus check --fleet nodes --format json --fail-on never"""
    report = json.loads(output(run_beside_slurm({"collect": line})["collect"]))
    assert [group["hosts"] for group in report["groups"]] == [["n1", "n2"]]


@pytest.fixture
def page(locus):
    """Twenty nodes that are alike, an odd one, and a damaged snapshot."""
    machine = machine_named("aws-p4d")
    nodes = locus.folder / "nodes"
    nodes.mkdir()
    for name, version in (("n0", "1.0"), (MARKUP, CLOSING)):
        machine.files |= folder("sys/class/dmi/id", bios_version=version, product_name=CLOSING)
        tree = machine.write(locus.folder / f"tree{len(name)}")
        locus.text("snapshot", "--from", tree, "-o", nodes / f"{name}.tar.gz")
    for n in range(1, 20):
        shutil.copy(nodes / "n0.tar.gz", nodes / f"n{n}.tar.gz")
    (nodes / f"cut{MARKUP}.tar.gz").write_bytes(b"")
    assert locus.run("check", "--fleet", nodes, "-o", "fleet.html").returncode == 1
    with chromium(locus.folder / "profile") as opened:
        opened.open(locus.folder / "fleet.html")
        yield opened


def test_the_page_stands_alone_keeps_names_as_text_and_finds_a_node(page):
    assert len(page.events("Network.requestWillBeSent")) == 1
    assert page.evaluate("[window.broken, document.images.length, document.scripts.length]") == [
        None,
        0,
        1,
    ]
    assert set(page.evaluate(SHOWN)) == {MARKUP, f"cut{MARKUP}", *(f"n{n}" for n in range(20))}
    assert f"BIOS version is {CLOSING}, but 1.0" in page.evaluate("document.body.innerText")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.press_tab()
    page.call("Input.insertText", text="N17")
    assert set(page.evaluate(SHOWN)) == {"n17"}
    assert "BIOS version" not in page.evaluate("document.body.innerText")
    assert page.events("Runtime.exceptionThrown") == []
