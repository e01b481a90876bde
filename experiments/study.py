"""What the studies share: resumable runs, and tables.

With `--small FOLDER` a study only shows that it still runs. It then works in that folder, `command` cuts each command
down to a few games, and `sized` gives a study's other sizes their second value.
"""

import json
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import chdir, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

from rlgames.cli.main import run as run_here
from rlgames.reporting.tables import markdown
from rlgames.reporting.terminal import duration, percent, points
from rlgames.stats import Estimate

RUNS = Path("runs/experiments")
SIDE_BY_SIDE = ("hydra/launcher=joblib", "hydra.launcher.n_jobs=2")  # for a sweep of runs with one thread
_DATA = Path(__file__).parents[1] / "tests/data"
_IS_SMALL = ContextVar("is_small", default=False)
_SMALL_BUDGETS = {"train": "games=20", "evaluate": "games=2", "compare": "games=2"}
_SMALL_ROWS = 20  # of a reference file
_MEASURED = "process.json"
# Linux counts a parent's memory into its child's peak, so a small process stands between.
_WATCHER = """
import pathlib, resource, subprocess, sys
status = subprocess.call(sys.argv[2:])
pathlib.Path(sys.argv[1]).write_text(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)
"""


T = TypeVar("T")


def sized(full: T, small: T) -> T:
    """`full`, or `small` under `--small`."""
    return small if _IS_SMALL.get() else full


@contextmanager
def small_in(folder: Path) -> Iterator[None]:
    """What runs within is small, and works in this folder."""
    folder.mkdir(parents=True, exist_ok=True)
    before = _IS_SMALL.set(True)
    try:
        with chdir(folder):
            yield
    finally:
        _IS_SMALL.reset(before)


def seeds(count: int = 3) -> range:
    return range(sized(count, 1))


def reference(name: str) -> Path:
    """A file of tests/data, or the larger one of that name in the folder that RLGAMES_REFERENCE names."""
    path = Path(os.environ.get("RLGAMES_REFERENCE", _DATA)) / name
    if not _IS_SMALL.get():
        return path
    rows, sample = path.read_bytes().splitlines(keepends=True), Path(f"sample-{name}")
    sample.write_bytes(b"".join(rows[:: max(len(rows) // _SMALL_ROWS, 1)]))
    return sample


def outside(variable: str, what: str) -> Path:
    """The file or folder that this environment variable names, which is no part of the project."""
    return Path(os.environ.get(variable) or sys.exit(f"set {variable} to {what}"))


@contextmanager
def nothing_compiled() -> Iterator[None]:
    """The commands within start as after an install, and share what they compile."""
    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, sized({"NUMBA_CACHE_DIR": empty}, {})):
        yield


def launcher(ranks: int) -> list[str]:
    """The words before `-m MODULE`, for so many processes on this machine."""
    if ranks == 1:
        return [sys.executable]
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    place = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    return [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *place]


def _made_small(name: str, *words: str) -> list[str]:
    """The same command, with a few games as its budget and next to no search."""
    if name not in _SMALL_BUDGETS or {"exact=true", "best_response=true"} & set(words):
        return [name, *words]
    is_match_play = any(word.startswith("match_length=") for word in words)
    kept = [word for word in words if word.partition("=")[0] not in ("games", "minutes", "cpu_minutes", "half_width")]
    kept = [re.sub(r"(games|trials|simulations)([=:])[1-9]\d*", r"\1\g<2>2", word) for word in kept]
    return [name, *kept, "matches=2" if is_match_play else _SMALL_BUDGETS[name]]


def command(*words: str, ranks: int = 1) -> dict[str, float]:
    """Run an rlgames command, and return what its process used. A small one needs no process of its own."""
    line = _made_small(*words) if _IS_SMALL.get() else list(words)
    print("$ rlgames", *line, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        peak, started = Path(folder, "peak"), time.perf_counter()
        if _IS_SMALL.get() and ranks == 1:
            status, kilobytes = run_here(line), 0
        else:
            status = subprocess.call([sys.executable, "-c", _WATCHER, peak, *launcher(ranks), "-m", "rlgames", *line])
            kilobytes = int(peak.read_text())
    if status:
        sys.exit(f"rlgames {' '.join(line)} failed")
    return {"process_seconds": time.perf_counter() - started, "peak_megabytes": kilobytes / 1024}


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
    for seed in seeds():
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
