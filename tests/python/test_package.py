"""What the wheel holds."""

import re
import sys
from importlib import metadata
from pathlib import Path

import locus

WHEEL = metadata.distribution("locus-hpc")
GLIBC = r"(lib(c|m|dl|pthread|rt)|ld-linux.*)\.so"


def test_it_holds_the_package_and_the_command_and_no_more():
    names = {file.name for file in WHEEL.files}
    assert {"locus", "py.typed", "_native.pyi", "LICENSE"} <= names
    assert [name for name in names if re.search(r"\.(h|hpp|a|cmake|pc)$|^lib", name)] == []
    assert WHEEL.version == locus.__version__


def test_it_carries_the_licences_of_what_it_links():
    noticed = {file.parent.name for file in WHEEL.files if "notices" in file.parts and file.size}
    assert {"fmt", "libarchive", "nanobind", "pugixml", "robin-map", "yaml", "zstd"} <= noticed


def test_the_command_is_native_and_both_need_only_libc(scratch):
    for file in (Path(sys.executable).with_name("locus"), locus._native.__file__):
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", scratch.run("readelf", "-d", file))
        assert [name for name in needed if not re.match(GLIBC, name)] == []


def test_the_module_exports_only_its_entry(scratch):
    exported = scratch.run("nm", "-Dj", "--defined-only", locus._native.__file__)
    assert exported == "PyInit__native\n"


def test_the_stubs_name_what_the_module_has(scratch):
    # nanobind's functions and classes are of types of its own, which stubtest does not know.
    command = (sys.executable, "-m", "mypy.stubtest", "--concise", "locus._native")
    findings = scratch.run(*command, status=1).splitlines()
    assert findings
    assert [line for line in findings if not re.search("not a function|metaclass", line)] == []
