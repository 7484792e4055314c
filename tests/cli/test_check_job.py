"""`locus check` on a job's masks and NIC variables."""

import pytest
from checkups import (
    FLAT_AMD,
    ONE_JOB,
    SECOND_CARD,
    adapter,
    allowed,
    changed,
    check,
    check_node,
    saved,
    without,
)

CUDA, ROCR, HIP = (f"{runtime}_VISIBLE_DEVICES" for runtime in ("CUDA", "ROCR", "HIP"))
CONFLICT, ABSENT, FAR = "gpu-mask-conflict", "transport-nic-absent", "transport-nic-far"


@pytest.mark.parametrize(
    ("change", "env", "fault", "evidence"),
    [
        ({}, {CUDA: "0,0"}, CONFLICT, "hides every GPU"),
        ({}, {CUDA: "6,7"}, CONFLICT, "selects none"),
        ({}, {ROCR: "0"}, CONFLICT, "no GPU of this node obeys"),
        ({}, {"SLURM_JOB_GPUS": "1"}, CONFLICT, "grants 1 GPU, but this process sees GPUs 0-1"),
        (FLAT_AMD, {ROCR: "1", CUDA: "1", "SLURM_STEP_GPUS": "1"}, CONFLICT, f"what {ROCR}='1'"),
        (FLAT_AMD, {HIP: "0", CUDA: "1"}, CONFLICT, "differs from"),
        ({}, {"UCX_NET_DEVICES": "mlx5_0:1,mlx5_1:1,mlx5_7:1"}, ABSENT, "'mlx5_7:1' is not on"),
        ({}, {"UCX_NET_DEVICES": "mlx5_0:2"}, ABSENT, "no active port"),
        ({}, {"NCCL_IB_HCA": "=mlx5"}, ABSENT, "'mlx5' is not on"),
        ({}, {"NCCL_SOCKET_IFNAME": "eth,ib"}, ABSENT, "'eth' is not on"),
        ({}, {"HFI_UNIT": "0"}, ABSENT, "HFI_UNIT='0'"),
        (
            adapter(SECOND_CARD, "mlx5_2", 0, up=False),
            {"NVSHMEM_HCA_LIST": "mlx5_2"},
            ABSENT,
            "link down",
        ),
        ({}, {"NCCL_IB_HCA": "mlx5_0"}, FAR, "nearest to GPU 1;"),
        ({}, {"NCCL_IB_HCA": "^=mlx5_0"}, FAR, "nearest to GPU 0;"),
        (allowed("2-3"), {CUDA: "", "UCX_NET_DEVICES": "mlx5_0:1"}, FAR, "to CPUs 2-3;"),
    ],
)
def test_a_jobs_variables_are_at_fault(locus, change, env, fault, evidence):
    findings = check_node(locus, change, env=env).findings
    assert findings.keys() == {fault}
    assert evidence in findings[fault]


@pytest.mark.parametrize(
    ("change", "env"),
    [
        ({}, {CUDA: "1", ROCR: "1", "SLURM_STEP_GPUS": "1", "UCX_NET_DEVICES": "mlx5_1:1"}),
        (FLAT_AMD, {ROCR: "1", HIP: "0", CUDA: "0"}),
        (allowed("0-1"), {CUDA: "0"}),
        (allowed("2-3"), {CUDA: "0,1", "LOCUS_LOCAL_RANK": "1", "UCX_NET_DEVICES": "mlx5_1:1"}),
        ({}, {"NCCL_IB_HCA": "mlx5", "UCX_NET_DEVICES": "all", "NCCL_SOCKET_IFNAME": "eth,lo"}),
        ({}, {"NCCL_IB_HCA": "^mlx5_9", "OMPI_MCA_btl_tcp_if_include": "10.0.0.0/8"}),
    ],
)
def test_a_jobs_variables_are_sound(locus, change, env):
    assert check_node(locus, change, env=env).findings == {}


@pytest.mark.parametrize(
    ("env", "gap"),
    [
        ({CUDA: "GPU-1"}, CONFLICT),
        ({CUDA: "1"}, CONFLICT),
        ({"NCCL_IB_HCA": "mlx5_1"}, ABSENT),
        ({"FI_CXI_DEVICE_NAME": "cxi0"}, ABSENT),
    ],
)
def test_a_partial_description_cannot_show_that_a_name_is_wrong(locus, env, gap):
    report = check(locus, "--from", "-", stdin=ONE_JOB, env=env)
    assert (report.findings, gap in report.not_checked) == ({}, True)


@pytest.mark.parametrize("env", [{CUDA: "GPU-1"}, {CUDA: "MIG-1"}, {"SLURM_JOB_GPUS": "1"}])
def test_a_description_without_the_drivers_view_cannot_judge_a_mask(locus, env):
    node = locus.text("discover", "--from", saved(locus, changed(without("proc/driver"))))
    report = check(locus, "--from", "-", stdin=node, env=env)
    assert (report.findings, CONFLICT in report.not_checked) == ({}, True)


def test_a_folder_that_cannot_be_listed_hides_no_name(locus):
    change = without("sys/class/infiniband/") | {"sys/class/infiniband": "no folder"}
    report = check_node(locus, change, env={"NCCL_IB_HCA": "mlx5_0"})
    assert (report.findings, ABSENT in report.not_checked) == ({}, True)


def test_a_description_cannot_show_that_an_interface_is_absent(locus):
    report = check(locus, "--from", "example:dgx-h100", env={"NCCL_SOCKET_IFNAME": "bond0"})
    assert (report.findings, ABSENT in report.not_checked) == ({}, True)


@pytest.mark.parametrize(
    ("setting", "bypassed"),
    [
        ("NCCL_IB_HCA=^mlx5", True),
        ("NCCL_IB_HCA=^=mlx5_1", False),
        ("UCX_NET_DEVICES=mlx5_2:1", True),
        ("NCCL_IB_DISABLE=1", True),
        ("NCCL_IB_DISABLE=0", False),
        ("NCCL_P2P_DISABLE=1", True),
        ("UCX_TLS=tcp,sm", True),
        ("UCX_TLS=rc_x,tcp", False),
        ("UCX_TLS=^tcp", False),
    ],
)
def test_a_variable_that_bypasses_the_fabric_or_the_links(locus, setting, bypassed):
    env = dict([setting.split("=", 1)])
    done = locus.run("check", "--from", "example:dgx-h100", env=env)
    assert ("transport-bypassed" in done.stdout, done.returncode) == (bypassed, int(bypassed))
