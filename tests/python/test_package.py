"""What the wheel holds."""

import re
import sys
from importlib import metadata
from pathlib import Path

import locus

WHEEL = metadata.distribution("locus-hpc")


def test_it_holds_the_package_and_the_command_and_no_more():
    names = {file.name for file in WHEEL.files}
    assert {"locus", "py.typed", "_native.pyi", "LICENSE"} <= names
    assert [name for name in names if re.search(r"\.(h|hpp|a|cmake|pc)$|^lib", name)] == []
    assert WHEEL.version == locus.__version__


def test_the_command_is_native_and_both_need_only_libc(scratch):
    for file in (Path(sys.executable).with_name("locus"), locus._native.__file__):
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", scratch.run("readelf", "-d", file))
        assert [name for name in needed if not re.match(r"(libc|libm|ld-linux.*)\.so", name)] == []


def test_the_module_exports_nothing_of_the_library(scratch):
    assert "5locus" not in scratch.run("nm", "-D", "--defined-only", locus._native.__file__)


def test_the_stubs_agree_with_the_module(scratch):
    assert "Success" in scratch.run(sys.executable, "-m", "mypy.stubtest", "locus._native")
