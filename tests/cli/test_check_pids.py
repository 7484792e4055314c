"""`locus check --pid` on real processes. The lab has the test of far pages."""

import os
import subprocess
from contextlib import ExitStack

import pytest
from captures import folder, function, tar_of
from checkups import NVIDIA, check, with_nvml

CPUS = sorted(os.sched_getaffinity(0))[:2]
pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


@pytest.fixture
def start():
    """Starts a process on the first or second CPU. It ends when its input is closed."""
    with ExitStack() as stack:

        def start_on(cpu, mask=None):
            env = {"PATH": os.environ["PATH"]} | ({"CUDA_VISIBLE_DEVICES": mask} if mask else {})
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            process = stack.enter_context(subprocess.Popen(["cat"], env=env, **pipes))
            os.sched_setaffinity(process.pid, {CPUS[cpu]})
            process.stdin.write(b"?")
            process.stdout.read(1)  # only now is its environment in place
            return process.pid

        yield start_on


def audit(locus, *pids, siblings=False):
    """On a model of this machine, in which each of the two CPUs has a NUMA node and a GPU."""
    both = ",".join(map(str, CPUS))
    files = folder("sys/devices/system/cpu", online=both)
    for node, cpu in enumerate(CPUS):
        core = both if siblings else cpu
        files |= folder(f"sys/devices/system/cpu/cpu{cpu}/topology", thread_siblings_list=core)
        files |= folder(f"sys/devices/system/node/node{node}", cpulist=cpu)
        files |= function(f"sys/devices/pci0000:0{node}/0000:0{node}:00.0", 0x0302, NVIDIA, node)
    (locus.folder / "model.tar").write_bytes(tar_of(files))
    return check(locus, "--from", "model.tar", "--pid", *pids)


def test_well_placed_processes_have_no_findings(locus, start):
    report = audit(locus, start(0, "0"), start(1, "1"))
    assert report.findings == {}
    assert not {"cores-shared", "gpu-shared", "gpu-far"} & report.not_checked.keys()


def test_processes_on_one_cpu_share_a_core(locus, start):
    first, second = start(0), start(0)
    evidence = check(locus, "--pid", f"{first},{second}").findings["cores-shared"]
    assert evidence.endswith(f"may run on the same cores: CPU {CPUS[0]}")


def test_smt_siblings_share_a_core(locus, start):
    assert "siblings" in audit(locus, start(0), start(1), siblings=True).findings["cores-shared"]


def test_a_process_named_twice_shares_nothing_with_itself(locus, start):
    pid = start(0, "0")
    assert audit(locus, pid, pid).findings == {}


def test_one_mask_for_both_gives_a_shared_and_a_far_gpu(locus, start):
    near, far = start(0, "0"), start(1, "0")
    findings = audit(locus, near, far).findings
    assert findings.keys() == {"gpu-shared", "gpu-far"}
    assert f"PID {near} (its mask shows no other)" in findings["gpu-shared"]
    assert findings["gpu-far"].startswith(f"PID {far} runs on CPU {CPUS[1]}")


def test_more_processes_than_gpus_may_share_them_evenly(locus, start):
    pids = start(0, "0"), start(0, "0"), start(1, "1")
    assert "gpu-shared" not in audit(locus, *pids).findings


def test_seeing_all_gpus_does_not_tell_which_one_is_used(locus, start):
    report = audit(locus, start(0), start(1, "0,1"))
    assert report.findings == {}
    assert {"gpu-shared", "gpu-far"} <= report.not_checked.keys()


def test_the_drivers_list_outweighs_the_masks(locus, start):
    pids = start(0, "0"), start(1, "1")
    env = with_nvml(locus, "pids={},{}".format(*pids), "")
    assert "the driver lists it" in check(locus, "--pid", *pids, env=env).findings["gpu-shared"]
