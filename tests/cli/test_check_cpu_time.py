"""Quotas and thread counts, on captures. The lab has a cgroup that really throttles."""

import pytest
from captures import folder, tar_of
from checkups import check, healthy


def unified(path, quota, periods=0, throttled=0):
    stat = f"nr_periods {periods}\nnr_throttled {throttled}\nthrottled_usec 2500000"
    files = {"cpu.max": f"{quota} 100000", "cpu.stat": stat}
    return folder("proc/self", cgroup="0::/pod/app") | folder(f"sys/fs/cgroup{path}", **files)


def version_1(path, quota, periods, throttled):
    stat = f"nr_periods {periods}\nnr_throttled {throttled}\nthrottled_time 2500000000"
    files = {"cpu.cfs_quota_us": quota, "cpu.cfs_period_us": 100000, "cpu.stat": stat}
    groups = folder("proc/self", cgroup="4:memory:/other\n2:cpu,cpuacct:/pod/app")
    return groups | folder(f"sys/fs/cgroup/cpu,cpuacct{path}", **files)


def findings(locus, files, **env):
    (locus.folder / "node.tar").write_bytes(tar_of(healthy() | files))
    return check(locus, "--from", "node.tar", env=env).findings


@pytest.mark.parametrize("group", [unified, version_1])
@pytest.mark.parametrize("path", ["/pod/app", "/pod", ""])
def test_the_group_that_throttles_is_named(locus, group, path):
    evidence = findings(locus, group(path, 150000, 1000, 400))["cpu-throttled"]
    assert evidence.endswith(
        f"{path} has a quota of 1.5 CPUs, and was stopped in 400 of its 1000 periods, for 2.5 s"
    )


@pytest.mark.parametrize(
    "files",
    [
        unified("/pod/app", 200000),
        unified("/pod/app", 200000, 12, 9),
        unified("/pod/app", 200000, 90000, 300),
        unified("/pod/app", "max", 1000, 400),
        unified("/pod/other", 200000, 1000, 400),
        version_1("/pod", -1, 1000, 400),
    ],
)
def test_a_quota_that_seldom_stops_this_process_is_no_finding(locus, files):
    assert findings(locus, files) == {}


def test_a_snapshot_keeps_the_counters(locus):
    findings(locus, unified("/pod/app", 100000, 1000, 400))
    locus.text("snapshot", "--from", "node.tar", "-o", "snapshot.tar.gz")
    assert "400 of its 1000" in check(locus, "--from", "snapshot.tar.gz").findings["cpu-throttled"]


@pytest.mark.parametrize(
    ("quota", "name", "value", "evidence"),
    [
        ("max", "OMP_NUM_THREADS", "8", None),
        ("max", "OMP_NUM_THREADS", " 9,2", "may use 8 CPUs: 0-7"),
        ("max", "MKL_NUM_THREADS", "64", "may use 8 CPUs: 0-7"),
        ("max", "JULIA_NUM_THREADS", "auto", None),
        (250000, "OMP_NUM_THREADS", "3", None),
        (250000, "OMP_NUM_THREADS", "4", "has a quota of 2.5 CPUs"),
    ],
)
def test_more_threads_than_cpus_or_quota(locus, quota, name, value, evidence):
    found = findings(locus, unified("/pod", quota), **{name: value})
    if evidence:
        assert found["too-many-threads"].startswith(name)
        assert found["too-many-threads"].endswith(evidence)
    else:
        assert found == {}
