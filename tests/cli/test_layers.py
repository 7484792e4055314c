"""scripts/check_layers.py on small trees."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("name", "include", "fault"),
    [
        ("src/place/a.cpp", '"model/names.hpp"', ""),
        ("src/launch/a.cpp", "<unistd.h>", ""),
        ("src/model/a.cpp", '"locus/place/request.hpp"', "place is not above model"),
        ("src/place/a.cpp", "<unistd.h>", "place does not touch the OS"),
        ("src/mpi/a.cpp", '"cli/console.hpp"', "front ends do not include each other"),
        ("src/other/a.cpp", "<vector>", "the table lacks the layer other"),
        ("include/locus/model/a.hpp", "<fmt/format.h>", "only public and standard"),
        ("include/locus/model/a.hpp", '"core/text.hpp"', "only public and standard"),
    ],
)
def test_an_include_against_the_layers_is_named(tmp_path, name, include, fault):
    (tmp_path / "docs/project").mkdir(parents=True)
    shutil.copy(ROOT / "docs/project/architecture.md", tmp_path / "docs/project")
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text(f"#include {include}\n")
    done = subprocess.run(
        [ROOT / "scripts/check_layers.py", tmp_path], capture_output=True, text=True
    )
    assert done.returncode == bool(fault)
    assert fault in done.stderr
