"""What the studies share: resumable runs, tables, and a command line that picks parts."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from rlgames.parallel import thread_count
from rlgames.reporting.comparisons import markdown
from rlgames.reporting.terminal import percent, points
from rlgames.stats import Estimate

RUNS = Path("runs/experiments")
_MEASURED = "process.json"


def run(name: str, *words: str) -> dict[str, Any]:
    """Run an rlgames command into RUNS/name, unless that is done. Returns its result, and what the process used."""
    folder = RUNS / name
    if not (folder / _MEASURED).exists():
        if (folder / "chunks.jsonl").exists():
            words = (words[0], f"resume={folder}")
        elif folder.exists():
            shutil.rmtree(folder)  # half a timed run is of no use
        print("$ rlgames", *words, flush=True)
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "rlgames", *words, f"out={folder}"])
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{name} failed")
        used = {"process_seconds": time.perf_counter() - started, "peak_megabytes": usage.ru_maxrss / 1024}
        (folder / _MEASURED).write_text(json.dumps(used))
    result: dict[str, Any] = json.loads((folder / "result.json").read_text())
    return result | json.loads((folder / _MEASURED).read_text())


def rate(estimate: dict[str, float]) -> str:
    return percent(Estimate(**estimate))


def ppg(estimate: dict[str, float]) -> str:
    return points(Estimate(**estimate))


def table(lines: Sequence[dict[str, Any]]) -> str:
    return markdown([{heading: str(value) for heading, value in line.items()} for line in lines])


def machine() -> str:
    info = Path("/proc/cpuinfo")
    names = (
        [line.partition(":")[2].strip() for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    return f"{thread_count(None)} cores of {names[0] if names else platform.processor()}"


def main(script: str, *parts: Callable[[], str]) -> None:
    """Run the parts that the command line names, or all. Each one's text goes to a file beside the script."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(by_name)}")
    names = parser.parse_args().parts or list(by_name)
    if unknown := set(names) - set(by_name):
        parser.error(f"there is no part {unknown.pop()}")
    folder = Path(script).parent
    for name in names:
        title = (by_name[name].__doc__ or name).splitlines()[0].rstrip(".")
        made_by = f"Written by `python -m experiments.{folder.name} {name}`, on {machine()}."
        text = f"# {title}\n\n{made_by}\n\n{by_name[name]().strip()}\n"
        (folder / f"{name}.md").write_text(text)
        print(text, flush=True)
