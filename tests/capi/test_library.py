"""The C library as a file, its header on its own, and its examples beside the command."""

import os
import re
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).parents[2] / "include"
HEADER = INCLUDE / "locus/locus.h"


def output_of(*command, **options):
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


@pytest.fixture
def build(locus):
    return locus.binary.parents[1]


@pytest.mark.parametrize("header", ["locus.h", "hwloc.h"])
@pytest.mark.parametrize("language", [("c", "-std=c99"), ("c++", "-std=c++11")])
def test_a_header_stands_alone_in_strict_c_and_cpp(header, language):
    flags = ["-pedantic-errors", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]
    command = ["cc", "-x", *language, *flags, "-fsyntax-only", f"-I{INCLUDE}", "-"]
    assert output_of(*command, input=f"#include <locus/{header}>\n") == ""


def test_the_library_exports_the_headers_functions_with_a_version_and_nothing_else(build):
    declared = set(re.findall(r"\b(locus_\w+)\(", output_of("cc", "-E", "-P", HEADER)))
    table = output_of("nm", "--dynamic", "--defined-only", build / "lib/liblocus.so.1")
    symbols = [line.split()[2] for line in table.splitlines() if line.split()[1] != "A"]
    assert "locus_discover" in declared
    assert {symbol.partition("@@LOCUS_1.")[0] for symbol in symbols} == declared
    assert all("@@LOCUS_1." in symbol for symbol in symbols)


def test_the_library_has_its_soname_and_needs_no_hwloc(build):
    dynamic = output_of("readelf", "--dynamic", build / "lib/liblocus.so")
    assert "[liblocus.so.1]" in dynamic
    assert "hwloc" not in "".join(re.findall(r"NEEDED.*", dynamic))


def test_the_example_plans_as_the_command_does(locus, build):
    ranks = locus.json("plan", "--from", "example:dgx-h100")["ranks"]
    assert output_of(build / "tests/bind_rank", "example:dgx-h100", env={}).splitlines() == [
        f"rank {rank['rank']}: CPUs {rank['cpulist']}, GPU {rank['gpus'][0]}, {rank['nics'][0]}"
        for rank in ranks
    ]


def test_a_failure_prints_nothing_but_what_the_caller_does(locus, build):
    done = subprocess.run(
        [build / "tests/bind_rank", "example:none"], text=True, capture_output=True, check=False
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert locus.refusal(2, "plan", "--from", "example:none").endswith(done.stderr)


def test_the_hwloc_example_measures_as_the_command_does(locus, build):
    xml = locus.file(
        "node.xml", locus.text("discover", "--from=example:frontier", "--format=hwloc")
    )
    environment = os.environ | {"HWLOC_XMLFILE": str(xml)}
    assert output_of(build / "tests/hwloc_distances", env=environment).splitlines() == [
        f"{device['name']} ({device['type']}): {device['mindist']} to {device['maxdist']}"
        for device in locus.json("distances", "--from", xml)["devices"]
    ]


def test_compare_hears_from_a_program_that_plans_and_binds(locus, build):
    done = locus.run("compare", "--runs", 1, "--", build / "tests/bind_rank")
    assert (done.returncode, done.stderr) == (0, "")
