"""The ledger among users who race, crash and leave damaged files."""

import fcntl
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from claims import DGX

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="a second user needs root")


@pytest.fixture
def commons(locus):
    """A folder that all users reach, with the command in it."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o777)
        shutil.copy(locus.binary, name)
        yield Path(name)


def claim_in(commons, user, *words):
    return subprocess.Popen(
        [commons / "locus", "claim", "--from", DGX, "--bind", "gpu", "--quiet", *map(str, words)],
        env={"PATH": os.environ["PATH"], "LOCUS_CLAIMS_DIR": str(commons / "ledger")},
        cwd=commons,
        user=user,
        stdout=subprocess.PIPE,
        text=True,
    )


def assert_all_commands_work(locus, node):
    for verb in ("run", "exec"):
        assert locus.text(verb, "--", "echo", "ran").startswith("ran\n")
    assert "ran" in locus.text("tasks", "-", stdin="echo ran\n")


def test_damaged_entries_and_links_are_passed_over(locus, node):
    node.claim("--gpus", 2)
    (entry,) = node.ledger.iterdir()
    precious = locus.file("precious", "kept")
    (node.ledger / "locus-claim-link").symlink_to(precious)
    os.mkfifo(node.ledger / "locus-claim-pipe")
    (node.ledger / "locus-claim-folder").mkdir()
    shutil.copy(entry, node.ledger / "locus-claim-left-by-a-reboot")
    assert node.states() == [("holding", 2)]
    entry.write_bytes(b"\x1b[2J\xff{")
    assert node.claims() == []
    assert_all_commands_work(locus, node)
    assert node.try_claim().returncode == 0
    assert precious.read_text() == "kept"


def test_an_entry_cannot_steer_a_terminal(locus, node):
    node.claim("--gpus", 8)
    (entry,) = node.ledger.iterdir()
    codes = "\x1b]0;x\x07\u009b2J\u202e"
    entry.write_text(
        json.dumps(json.loads(entry.read_text()) | {"command": codes, "nics": [codes]})
    )
    shown = locus.text("ps", "--from", DGX) + node.try_claim().stderr
    assert "holding" in shown
    assert shown.replace("\n", "").isprintable()


def test_a_process_that_is_stopped_in_its_turn_delays_no_plain_job_for_long(locus, node):
    node.claim()
    folder = os.open(node.ledger, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    assert_all_commands_work(locus, node)
    assert "stopped" in node.try_claim().stderr
    os.close(folder)


def test_a_ledger_that_cannot_be_made_stops_only_claims(locus, node):
    node.ledger.write_text("a file")
    assert_all_commands_work(locus, node)
    assert "set LOCUS_CLAIMS_DIR" in node.try_claim().stderr


@as_root
def test_another_user_can_neither_release_a_claim_nor_lead_locus_elsewhere(commons):
    with claim_in(commons, 0, "--gpus", 8, "--", "sh", "-c", "echo; exec sleep 600") as holder:
        holder.stdout.readline()
        wreck = 'for f in ledger/*; do rm -f "$f"; true >"$f"; mv "$f" ledger/x; done'
        subprocess.run(["sh", "-c", wreck], cwd=commons, user=NOBODY, capture_output=True)
        with claim_in(commons, NOBODY, "--no-wait", "--", "true") as other:
            assert other.wait() == 125
        holder.terminate()
    (commons / "ledger").rename(commons / "private")
    (commons / "ledger").symlink_to(commons / "private")
    os.lchown(commons / "ledger", NOBODY, NOBODY)
    with claim_in(commons, 0, "--", "true") as led:
        assert led.wait() == 125


# The kernel frees a lock when its process is killed, and locus a GPU no sooner.
USE_GPUS = """fd=10; for gpu in ${CUDA_VISIBLE_DEVICES//,/ }; do
  eval "exec $((++fd))<gpu$gpu"; flock -n $fd || echo "GPU $gpu is shared"
done; exec sleep 0.01"""


@as_root
def test_racing_claims_of_two_users_that_are_killed_at_random_never_overlap(commons):
    rng = random.Random(1)
    for gpu in range(8):
        (commons / f"gpu{gpu}").touch()
    (commons / "ledger").mkdir()
    (commons / "ledger").chmod(0o1777)
    count = 200
    racers, killed = [], set()
    for _ in range(count):
        words = ("--gpus", rng.choice([1, 1, 2, 3, 4, 8]), "--", "bash", "-c", USE_GPUS)
        racers.append(claim_in(commons, rng.choice([0, NOBODY]), *words))
        if rng.random() < 0.3:
            time.sleep(rng.random() * 0.01)
            victim = rng.choice([racer for racer in racers if racer.poll() is None] or racers)
            victim.kill()
            killed.add(victim)
    assert [racer.communicate(timeout=120)[0] for racer in racers] == [""] * count
    assert {racer.returncode for racer in racers if racer not in killed} == {0}
