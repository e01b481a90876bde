"""What the studies share: resumable runs, tables, and a command line that picks parts."""

import argparse
import json
import os
import platform
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from rlgames.compiled.simd import HAS_WIDE_REGISTERS
from rlgames.parallel import thread_count
from rlgames.reporting.files import markdown
from rlgames.reporting.terminal import duration, percent, points
from rlgames.stats import Estimate

RUNS = Path("runs/experiments")
SEEDS = range(3)
_MEASURED = "process.json"
# Linux counts a parent's memory into its child's peak, so a small process stands between.
_WATCHER = """
import pathlib, resource, subprocess, sys
status = subprocess.call(sys.argv[2:])
pathlib.Path(sys.argv[1]).write_text(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)
"""


def launcher(ranks: int) -> list[str]:
    """The words before `-m MODULE`, for so many processes on this machine."""
    if ranks == 1:
        return [sys.executable]
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    place = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    return [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *place]


def command(*words: str, ranks: int = 1) -> dict[str, float]:
    """Run an rlgames command, and return what its process used."""
    print("$ rlgames", *words, flush=True)
    with tempfile.NamedTemporaryFile("r") as peak:
        started = time.perf_counter()
        if subprocess.call([sys.executable, "-c", _WATCHER, peak.name, *launcher(ranks), "-m", "rlgames", *words]):
            sys.exit("it failed")
        return {"process_seconds": time.perf_counter() - started, "peak_megabytes": int(peak.read()) / 1024}


def run(name: str, *words: str, resumable: bool = False, ranks: int = 1) -> dict[str, Any]:
    """Run an rlgames command into RUNS/name, unless that is done. Returns its result, and what the process used."""
    folder = RUNS / name
    if not (folder / _MEASURED).exists():
        if (words[0] == "compare" and (folder / "chunks.jsonl").exists()) or (resumable and folder.exists()):
            words = (words[0], f"resume={folder}")
        elif folder.exists():
            shutil.rmtree(folder)  # half a timed run is of no use
        (folder / _MEASURED).write_text(json.dumps(command(*words, f"out={folder}", ranks=ranks)))
    result: dict[str, Any] = json.loads((folder / "result.json").read_text())
    return result | json.loads((folder / _MEASURED).read_text())


def judge(name: str, checkpoint: str, seed: int) -> dict[str, Any]:
    """40,000 games against pubeval, on dice that nothing was tuned on."""
    return run(f"{name}-judged", "evaluate", f"player.checkpoint={checkpoint}", "games=40000", f"seed={1000 + seed}")


def three_seeds(name: str, *words: str) -> str:
    """Train with seeds 0 to 2, and judge each network."""
    compile_training(*words)
    lines, matches = [], []
    for seed in SEEDS:
        trained = run(f"{name}-{seed}", "train", *words, f"seed={seed}")
        matches.append(match := judge(f"{name}-{seed}", trained["checkpoint"], seed))
        lines.append(
            {
                "seed": seed,
                "games": f"{trained['games']:,}",
                "whole command": duration(trained["process_seconds"]),
                "training CPU s": f"{trained['cpu_seconds']:.0f}",
                "evaluation's share of wall time": f"{trained['eval_wall_seconds'] / trained['wall_seconds']:.0%}",
                "peak MB": f"{trained['peak_megabytes']:.0f}",
                "wins": rate(match["win_rate"]),
                "ppg": ppg(match["ppg"]),
            }
        )
    wins, gain = (statistics.mean(match[key]["mean"] for match in matches) for key in ("win_rate", "ppg"))
    return f"{table(lines)}\n\nThe mean of the seeds is **{wins:.1%} wins and {gain:+.3f} ppg**."


def compile_training(*words: str) -> None:
    """So that no timed run has to."""
    presets = [word for word in words if word.startswith("experiment=")]
    with tempfile.TemporaryDirectory() as folder:
        command("train", *presets, "games=100", "eval.games=2", f"out={folder}")


def rate(estimate: dict[str, float]) -> str:
    return percent(Estimate.from_dict(estimate))


def ppg(estimate: dict[str, float]) -> str:
    return points(Estimate.from_dict(estimate))


def spread(values: Iterable[float], style: str) -> str:
    """The median, and the range."""
    values = list(values)
    return f"{statistics.median(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def table(lines: Sequence[dict[str, Any]]) -> str:
    return markdown([{heading: str(value) for heading, value in line.items()} for line in lines])


def machine() -> str:
    info = Path("/proc/cpuinfo")
    names = (
        [line.partition(":")[2].strip() for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    cores, vectors = thread_count(None), " with AVX-512" * HAS_WIDE_REGISTERS  # which a large network gains much from
    return f"{cores} core{'s' * (cores > 1)} of {names[0] if names else platform.processor()}{vectors}"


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
        (folder / f"{name}.md").write_text(text, "utf-8")
        print(text, flush=True)
