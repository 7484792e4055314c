"""The manual's commands, page by page, each beside a Slurm cluster of its own."""

import doctest
import re
from pathlib import Path

import pytest
from guest import BUILD, CACHE, LAB, output, run_beside_slurm
from manual import BLOCK, script_of, steps_of

ROOT = Path(__file__).parents[2]
PAGES = sorted(path.relative_to(ROOT) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])

# The lab has a mount namespace of its own, so what a page installs is gone afterwards.
PREAMBLE = f"""
set -e
mkdir -p home/work && export HOME=$PWD/home LOCUS_CLAIMS_DIR=$PWD/claims
for folder in /etc /usr/local /var/lib; do
    mkdir -p upper$folder work$folder
    mount -t overlay -o lowerdir=$folder,upperdir=upper$folder,workdir=work$folder overlay $folder
done
cd home/work
ln -s {ROOT}/{{examples,bench,tests}} .
mkdir build && ln -s {BUILD} build/release
cp {BUILD}/tests/placement_probe app
mkdir ~/bin && ln -s {CACHE}/pytorch/bin/{{python,torchrun}} ~/bin
export PATH=~/bin:$PATH COLUMNS=100 OMPI_MCA_rmaps_base_oversubscribe=1
sudo() {{ "$@"; }}
sbatch() {{ command sbatch --wait "$@" || {{ cat ./*.out; false; }}; }}
gpus() {{ TMPDIR=$HOME {LAB}/stand-in-gpus "$1"; }}
stand_in() {{ for name; do install -D {BUILD}/tests/placement_probe "$name"; done; }}
set +e
"""
LOOSE = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_no_command_hides_in_a_block_without_a_language(page):
    text = (ROOT / page).read_text()
    assert [block[0] for block in BLOCK.finditer(text) if not block["kind"]] == []
    prose = BLOCK.sub("", text)
    assert re.findall(r"\n\n {4,}\S.*|^ +```.*", prose, re.MULTILINE) == []


@pytest.mark.parametrize("page", [page for page in PAGES if steps_of(ROOT / page)], ids=str)
def test_the_commands_work_and_print_what_is_shown(page, tmp_path):
    steps = steps_of(ROOT / page)
    (tmp_path / "page.sh").write_text(PREAMBLE + script_of(steps, tmp_path))
    output(run_beside_slurm({"page": f"bash {tmp_path}/page.sh"})["page"])
    faults = []
    for number, step in enumerate(steps):
        printed = (tmp_path / str(number)).read_text()
        failed = tmp_path / f"{number}.failed"
        statuses = set(failed.read_text().split() if failed.exists() else [])
        is_as_shown = doctest.OutputChecker().check_output(step.shown or "", printed, LOOSE)
        if statuses - set(step.statuses) or (step.shown is not None and not is_as_shown):
            faults.append(
                f"{page}:{step.line}: status {statuses or 0}\n$ {step.command}\n{printed}"
            )
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
