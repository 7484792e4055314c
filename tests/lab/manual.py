"""Turns a page of the manual into steps for a shell. docs/project/development.md has the rules."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

BLOCK = re.compile(
    r"^(?:<!--(?P<notes>(?:(?!-->).)*)-->\n)?```(?P<kind>\w*)\n(?P<text>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)
PROMPT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
NOTES = ("file", "not run", "setup", "status", "output varies")

LAUNCHER = re.compile(r"\b(srun|sbatch|salloc|mpirun|mpiexec|torchrun|SBATCH)\b")
# The lab has two nodes, each with two cores and two GPUs.
LARGEST = {
    "-N|--nodes|--nnodes|-n|--ntasks|--ntasks-per-node|--nproc-per-node|--gpus-per-node": 2,
    "-c|--cpus-per-task": 1,
}


@dataclass
class Step:
    line: int
    command: str
    shown: str | None = None
    statuses: list[str] = field(default_factory=list)


def shrunk(text):
    """With its launchers' sizes cut down to the lab's."""
    lines = text.replace("\\\n", "\0").split("\n")
    for flags, most in LARGEST.items():
        size = re.compile(rf"(?<!\S)((?:{flags})[ =]?)(\d+)")
        lines = [
            size.sub(lambda m, most=most: f"{m[1]}{min(int(m[2]), most)}", line)
            if LAUNCHER.search(line)
            else line
            for line in lines
        ]
    return "\n".join(lines).replace("\0", "\\\n")


def notes_of(block):
    notes = {}
    for line in (block["notes"] or "").strip().splitlines():
        key, _, value = (part.strip() for part in line.partition(":"))
        assert key in NOTES, f"{line!r} is none of {NOTES}"
        notes[key] = f"{notes.get(key, '')}\n{value}".strip()
    assert notes.get("not run", True), "say why the block is not run"
    return notes


def steps_of(page: Path) -> list[Step]:
    text = page.read_text()
    steps = []
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start("text"))
        notes = notes_of(block)
        statuses = notes.get("status", "").split()
        if "setup" in notes:
            steps.append(Step(line, notes["setup"]))
        if "file" in notes:
            content = shlex.quote(shrunk(block["text"]))
            steps.append(Step(line, f"printf %s {content} | install -D /dev/stdin {notes['file']}"))
        elif "not run" in notes:
            continue
        elif block["kind"] == "sh":
            steps.append(Step(line, shrunk(block["text"]), None, statuses))
        elif block["kind"] == "console":
            for command, shown in PROMPT.findall(block["text"]):
                if "output varies" in notes:
                    steps.append(Step(line, shrunk(command), None, statuses))
                else:
                    steps.append(Step(line, command, shown, statuses))
    return steps


def script_of(steps: list[Step], results: Path) -> str:
    """Step N leaves its output in `results`/N, and each failure's status in N.failed."""
    lines = [f"""trap 'echo $? >>{results}/$manual_step.failed' ERR"""]
    for number, step in enumerate(steps):
        lines.append(f"manual_step={number}\n{{ {step.command}\n}} >{results}/{number} 2>&1")
    return "\n".join([*lines, "exit 0"])
