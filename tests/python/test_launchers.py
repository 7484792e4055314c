"""bind() and the examples under real launchers."""

import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from test_bind import RUN, assert_placed

EXAMPLES = Path(__file__).parents[2] / "examples"
MPIRUN = ("mpirun.openmpi", "--allow-run-as-root", "-x", "MPI4PY_LIBMPI=libmpi.so.40", "-n", 2)
TORCHRUN = (sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, "--no-python")

needs_mpi = pytest.mark.skipif(
    not (find_spec("mpi4py") and shutil.which(MPIRUN[0])), reason="no mpi4py or Open MPI"
)
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="no PyTorch")


def test_the_example_of_plans_and_tasks(scratch):
    printed = scratch.run(sys.executable, EXAMPLES / "plan_and_allocate.py")
    assert "Rank(rank=3, cpulist='84-111,196-223', memory_nodes=(1,), gpus=(6, 7)" in printed
    assert "after a release: Allocation(" in printed


@needs_mpi
def test_the_mpi_example(scratch, planned):
    lines = scratch.run(*MPIRUN, sys.executable, EXAMPLES / "mpi_allreduce.py").splitlines()
    assert [line.endswith("is one of 2") for line in lines] == [True, True]
    assert len({line.split("'")[1] for line in lines}) == 2


@needs_mpi
@pytest.mark.parametrize("outer", [(), (*RUN, "-n", 1, "--")])
def test_the_ranks_of_mpirun_divide_the_job(scratch, planned, outer):
    reports = scratch.reports("bind_and_report()", (*outer, *MPIRUN))
    for report, rank in zip(reports, planned, strict=True):
        assert_placed(report, rank)
        assert report["env"]["LOCUS_NICS"] == rank.env["LOCUS_NICS"]


@needs_mpi
def test_after_mpi_has_started_the_nics_come_too_late(scratch, planned):
    reports = scratch.reports("from mpi4py import MPI; bind_and_report(transports='ucx')", MPIRUN)
    for report, rank in zip(reports, planned, strict=True):
        assert "MPI has already started, so it ignores UCX_NET_DEVICES" in report["warnings"].pop()
        assert_placed(report, rank)


@needs_torch
def test_the_torch_example_under_torchrun(scratch, planned):
    # With one core each, locus would set the number of threads that torchrun does.
    code = f"""
        import contextlib, io, runpy, torch
        with warnings.catch_warnings(record=True) as caught:
            rank = locus.bind(source="node.json", cores_per_rank=2, oversubscribe=True)
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            runpy.run_path({str(EXAMPLES / "torch_allreduce.py")!r})
        report(
            rank=rank.rank, device=rank.device, gpus=rank.gpus,
            mask=os.environ["CUDA_VISIBLE_DEVICES"],
            threads=torch.get_num_threads(), printed=printed.getvalue(),
            late=any("started" in str(warning.message) for warning in caught),
        )
    """
    reports = scratch.reports(code, TORCHRUN, {"GLOO_SOCKET_IFNAME": "lo"})
    for report, rank in zip(reports, planned, strict=True):
        assert "is one of 2" in report["printed"]
        assert (report["gpus"], report["mask"]) == (list(rank.gpus), "0,1")
        assert report["device"] == rank.local_rank
        assert (report["threads"], report["late"]) == (2, False)


def test_compare_switches_bind_between_its_variants(scratch):
    code = "import locus, os; locus.bind(); print('is', 1 + ('OMP_PLACES' in os.environ))"
    flags = ("--runs", 1, "--metric", "is (.)", "--try", "--pin-threads", "--format", "json")
    result = json.loads(scratch.run("locus", "compare", *flags, "--", sys.executable, "-c", code))
    assert [variant["median"] for variant in result["variants"]] == [1, 1, 2]
    assert result["warnings"] == []
