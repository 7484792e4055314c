"""The manual's generated pages are those that the command gives today."""

import subprocess
import sys
from pathlib import Path


def test_the_reference_is_not_stale(locus):
    script = Path(__file__).parents[2] / "scripts/make-reference"
    done = subprocess.run(
        [sys.executable, script, "--check", locus.binary],
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
