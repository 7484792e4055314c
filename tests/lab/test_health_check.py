"""The manual's script as Slurm's HealthCheckProgram, on a sound node and one with a dead port."""

import subprocess
from pathlib import Path

from guest import BUILD, output, run_beside_slurm
from machines.names import machine_named

SCRIPT = Path(__file__).parents[2] / "examples/slurm/health-check"


def test_only_the_broken_node_is_drained(tmp_path):
    for node in ("n1", "n2"):
        machine_named("dgx-h100").write(tmp_path / node)
    program = tmp_path / "program"
    program.write_text(
        f"""#!/bin/sh
        export PATH={BUILD}/bin SLURM_CONF=$(cat {tmp_path}/conf)
        export METRICS={tmp_path}/$SLURMD_NODENAME.prom
        exec {SCRIPT} --from {tmp_path}/$SLURMD_NODENAME"""
    )
    program.chmod(0o755)
    job = f"""
        echo "$SLURM_CONF" >{tmp_path}/conf
        echo '1: DOWN' >{tmp_path}/n2/sys/class/infiniband/mlx5_0/ports/1/state
        until sinfo -h -R | grep -q locus; do sleep .2; done
        sinfo -h -N -o '%N %t %E'"""
    flags = ["--conf", f"HealthCheckProgram={program}", "--conf", "HealthCheckInterval=1"]
    states = output(run_beside_slurm({"job": job}, *flags)["job"])
    assert states.splitlines() == ["n1 idle none", "n2 drain locus: port-down"]
    assert 'device="mlx5_0"} 1' in (tmp_path / "n2.prom").read_text()
    assert "locus_check_finding{" not in (tmp_path / "n1.prom").read_text()


def test_a_drain_of_someone_else_keeps_its_reason(tmp_path):
    machine_named("dgx-h100").write(tmp_path)
    (tmp_path / "sys/class/infiniband/mlx5_0/ports/1/state").write_text("1: DOWN\n")
    job = f"""
        unset UCX_NET_DEVICES OMPI_MCA_mca_base_param_files OMPI_MCA_btl_tcp_if_include
        scontrol update NodeName=n1 State=DRAIN Reason='disk swap'
        for node in n1 n2; do
            SLURMD_NODENAME=$node METRICS=out.prom {SCRIPT} --from {tmp_path}
        done
        sinfo -h -N -o %E"""
    assert output(run_beside_slurm({"job": job})["job"]) == "disk swap\nlocus: port-down\n"


def test_a_check_that_cannot_run_replaces_its_old_findings(tmp_path):
    metrics = tmp_path / "new/locus.prom"
    env = {"PATH": f"{BUILD}/bin", "METRICS": metrics}
    assert (
        subprocess.run([SCRIPT, "--from", "example:dgx-h100"], env=env, check=False).returncode == 0
    )
    assert "locus_check_failed 0" in metrics.read_text()
    env["LOCUS_OPTIONS"] = "--pin-thread"
    assert subprocess.run([SCRIPT], env=env, check=False).returncode == 1
    assert "locus_check_failed 1" in metrics.read_text()
    assert "locus_check_findings" not in metrics.read_text()
