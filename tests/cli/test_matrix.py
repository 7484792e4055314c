"""`show --matrix`, and tables on a narrow terminal."""

import json
import os
import pty

import pytest
from test_smi import MATRIX, linked


def cells(text):
    """Of every block: {(row, column): cell}."""
    found = {}
    for block in text.split("\nLegend:")[0].split("\n\n"):
        header, *rows = (line.split() for line in block.splitlines())
        columns = [word for word in header if word[-1].isdigit()]
        for label, *row in rows:
            found |= {(label, column): cell for column, cell in zip(columns, row, strict=False)}
    return found


def matrix(locus, source, **options):
    return locus.text("show", "--matrix", "--from", source, **options)


def test_it_repeats_the_matrix_of_nvidia_smi_and_reads_back(locus):
    text = matrix(locus, "-", stdin=MATRIX)
    assert cells(text) == cells(MATRIX)
    assert "NIC2: mlx5_bond_0" in text
    assert matrix(locus, "-", stdin=text) == text


def test_it_counts_the_links_of_either_vendor(locus):
    assert cells(matrix(locus, "example:dgx-h100"))["GPU0", "GPU7"] == "NV18"
    frontier = cells(matrix(locus, "example:frontier"))
    assert frontier["GPU0", "GPU1"] == frontier["GPU1", "GPU0"] == "XG4"


def test_links_of_one_bandwidth_are_not_counted(locus):
    node = locus.json("discover", "--from", "example:frontier")
    for link in node["gpu_links"]:
        link |= {"count": None, "gigabytes_per_second": 100}
    assert cells(matrix(locus, "-", stdin=json.dumps(node)))["GPU0", "GPU1"] == "XGMI"


def test_a_path_that_the_source_lacks_is_not_called_far(locus):
    blind = "GPU0 GPU1 CPU Affinity\nGPU0 X SYS 0-3\nGPU1 SYS X N/A\n"
    assert cells(matrix(locus, "-", stdin=blind))["GPU0", "GPU1"] == "N/A"


@pytest.mark.parametrize("columns", [40, 80])
def test_a_narrow_terminal_gets_every_cell_in_blocks(locus, columns):
    text = matrix(locus, "example:dgx-h100", env={"COLUMNS": str(columns)})
    assert max(map(len, text.splitlines())) <= columns
    assert cells(text) == cells(matrix(locus, "example:dgx-h100"))


def test_json_has_the_same_cells(locus):
    devices = locus.json("show", "--matrix", "--from", "-", stdin=MATRIX)["devices"]
    assert devices[4]["name"] == "mlx5_0"
    assert devices[4]["paths"] == ["PIX", "PXB", "NODE", "SYS", "X", "PXB", "SYS"]


@pytest.mark.parametrize(
    ("env", "coloured"),
    [({}, True), ({"NO_COLOR": "1"}, False), ({"NO_COLOR": ""}, True), ({"TERM": "dumb"}, False)],
)
def test_only_a_willing_terminal_gets_colours(locus, env, coloured):
    ours, theirs = pty.openpty()
    arguments = ("show", "--matrix", "--from", "-")
    locus.run(*arguments, stdin=MATRIX, env={"TERM": "xterm"} | env, stdout=theirs)
    assert (b"\x1b[" in os.read(ours, 4096)) == coloured
    assert "\x1b" not in locus.text(*arguments, stdin=MATRIX, env={"TERM": "xterm"} | env)
    os.close(ours)
    os.close(theirs)


def test_a_plans_long_lists_go_on_in_the_next_line(locus):
    arguments = ("plan", "-n", 1, "--from", "example:dgx-h100")
    narrow = locus.text(*arguments, env={"COLUMNS": "60"})
    assert max(map(len, narrow.splitlines())) <= 60
    assert sorted("".join(narrow.split())) == sorted("".join(locus.text(*arguments).split()))


def degraded_matrix(count):
    """GPU 3 has `count` links to the switches, and the others 18."""
    return linked(8, lambda a, b: (f"NV{count}" if count else "SYS") if 3 in (a, b) else "NV18")


@pytest.mark.parametrize("count", [12, 0])
def test_a_gpu_with_fewer_links_to_the_switches_is_found_in_pasted_text(locus, count):
    done = locus.run("check", "--from", "-", "--format", "json", stdin=degraded_matrix(count))
    [finding] = json.loads(done.stdout)["findings"]
    assert finding["id"] == "nvlink-down"
    assert finding["evidence"].startswith(f"GPU 3 has {count} NVLinks up")


def test_what_a_matrix_cannot_tell_is_no_difference_from_its_node(locus):
    text = matrix(locus, "example:dgx-h100")
    locus.text("check", "--from", "-", "--expect", "example:dgx-h100", stdin=text)
