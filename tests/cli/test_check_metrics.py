"""`locus check` for operators: severities, the exit status and Prometheus's format."""

import pytest
from checkups import A, B, changed, iommu, port, saved, without
from machines.files import device

SLOW = iommu(A.gpu, "DMA")
BROKEN = port(B.nic, "mlx5_1", up=False)


def samples(text, name):
    parser = pytest.importorskip("prometheus_client.parser")
    (family,) = (each for each in parser.text_string_to_metric_families(text) if each.name == name)
    assert family.type == "gauge"
    return family.samples


def metrics(locus, change, *flags):
    node = saved(locus, changed(change))
    locus.run("check", "--from", node, "--format", "prometheus", "-o", "locus.prom", *flags)
    return (locus.folder / "locus.prom").read_text()


@pytest.mark.parametrize(
    ("level", "statuses"), [("warning", [0, 1, 1]), ("error", [0, 0, 1]), ("never", [0, 0, 0])]
)
def test_fail_on_chooses_what_fails(locus, level, statuses):
    nodes = [saved(locus, changed(each), f"{n}.tar") for n, each in enumerate([{}, SLOW, BROKEN])]
    runs = [locus.run("check", "--from", node, "--fail-on", level) for node in nodes]
    assert [run.returncode for run in runs] == statuses
    assert "iommu-translation (warning)" in runs[1].stdout


def test_each_rule_has_a_count_and_each_finding_its_devices(locus):
    text = metrics(locus, BROKEN, "--ignore", "gpu-without-near-nic")
    counts = {each.labels["id"]: each.value for each in samples(text, "locus_check_findings")}
    assert (counts.pop("port-down"), set(counts.values())) == (1, {0})
    assert "gpu-without-near-nic" not in counts
    assert [each.labels for each in samples(text, "locus_check_finding")] == [
        {"id": "port-down", "severity": "error", "device": "mlx5_1"}
    ]
    assert "gpu-lost" in {each.labels["id"] for each in samples(text, "locus_check_not_checked")}


def test_a_hostile_name_stays_one_label(locus):
    name = 'a"} 1\\'
    change = without("mlx5_1") | port(B.nic, name, up=False)
    change |= device(B.nic, "infiniband", name, node_guid="0c42:a103:0017:0001")
    places = samples(metrics(locus, change), "locus_check_finding")
    assert name in {each.labels["device"] for each in places}


def test_a_name_that_ends_in_prom_gets_metrics(locus):
    locus.run("check", "--from", "example:dgx-h100", "-o", "m.prom")
    assert "# TYPE locus_check_findings gauge" in (locus.folder / "m.prom").read_text()
