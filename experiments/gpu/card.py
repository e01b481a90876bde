"""What is measured on a real GPU."""

import json
import shutil
import statistics
import subprocess
import time
from typing import Any

import torch

from experiments import study
from experiments.study import RUNS, ppg, sized, spread, table
from rlgames import api
from rlgames.settings import merged

_ONE_RUN = "Each row is one run, with seed 0. Results are luck-adjusted. Intervals leave out the noise of training."
_TINY = {"games": 4, "minutes": None, "td.games_at_once": 4, "eval.opponents": []}


def settings_of(keys: dict[str, Any]) -> api.TrainSettings:
    return api.TrainSettings.from_dict(merged({}, keys))


def trained(name: str, keys: dict[str, Any]) -> dict[str, Any]:
    """The result of a run, with the seconds of the whole call and the GPU's name. A finished one is not run again."""
    folder = RUNS / f"gpu-{name}"
    if not (kept := folder / "measured.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        started = time.perf_counter()
        api.train(settings_of(keys | sized({}, _TINY) | {"out": folder}), quiet=True)
        measured = {"seconds": time.perf_counter() - started, "gpu": torch.cuda.get_device_name()}
        kept.write_text(json.dumps(json.loads((folder / "result.json").read_text()) | measured))
    return json.loads(kept.read_text()) | {"folder": str(folder)}


def recipes() -> dict[str, tuple[dict[str, Any], int, int]]:
    """Each one's keys, and the games that are timed on a GPU and on one fused thread.

    Each starts from a trained network, so that its games have their usual length.
    """
    words = (f"games={sized(30_000, 20)}", "eval.opponents=[]", "device=cpu")
    start = study.run("gpu-start", "train", *words)["checkpoint"]
    return {
        "default": ({"init": start}, 600_000, 6_000),
        "champion": ({"experiment": "champion", "init": "best_1"}, 600_000, 840),
        "champion_2": ({"experiment": "champion_2", "init": "best_2", "grow": False}, 600_000, 240),
    }


def judged(run: dict[str, Any], **keys: Any) -> str:
    out = f"{run['folder']}-judged"
    shutil.rmtree(out, ignore_errors=True)
    player = {"player": {"name": "network", "checkpoint": run["folder"]}, "out": out}
    settings = api.EvaluateSettings.from_dict(merged(player, keys | sized({}, {"games": 4})))
    return ppg(vars(api.evaluate(settings, quiet=True).ppg))


def _timed(name: str, keys: dict[str, Any]) -> tuple[dict[str, Any], float]:
    """A run with no matches, and the median share of the time in which the GPU ran a kernel, from nvidia-smi."""
    query = ["nvidia-smi", "--id=0", "--query-gpu=utilization.gpu", "--format=csv,noheader,nounits", "--loop-ms=200"]
    shutil.rmtree(RUNS / f"gpu-{name}", ignore_errors=True)
    with subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            run = trained(name, keys | {"eval.opponents": [], "checkpoint_every": keys["games"]})
        finally:
            watcher.terminate()
        return run, statistics.median(map(float, watcher.communicate()[0].split() or [0]))


def speed() -> str:
    """Games a second of training on a GPU, beside one fused thread of the same machine."""
    lines = []
    for name, (keys, games, fused_games) in recipes().items():
        speeds, busy, fused = [], [], []
        for seed in range(sized(3, 1)):
            run, share = _timed("speed", keys | {"seed": seed, "games": games, "device": "cuda"})
            cpu, _ = _timed("speed", keys | {"seed": seed, "games": fused_games, "device": "cpu", "threads": 1})
            speeds.append(run["games"] / run["wall_seconds"])
            fused.append(cpu["games"] / cpu["wall_seconds"])
            busy.append(share)
        line = {"recipe": name, "games": f"{games:,}", "games a second": spread(speeds, ",.0f")}
        ratios = [gpu / cpu for gpu, cpu in zip(speeds, fused, strict=True)]
        line |= {"one fused thread": spread(fused, ",.0f"), "ratio": spread(ratios, ".0f")}
        lines.append(line | {"the GPU is busy, %": spread(busy, ".0f")})
    return f"""{table(lines)}

On {run["gpu"]}, in float32. Each recipe has the sizes that `device=cuda` gives it, and the thread has the CPU's.
The times are those of whole runs from a trained network, with no matches and without start-up. Each figure is the
median and range of three repeats, in which the two take turns."""


def choice() -> str:
    """The wall time of a run on a GPU and on all the cores beside it, by which `device=auto` chooses."""
    lines = []
    runs = [{"games": 40_000}, {"games": 160_000}, *({"experiment": "champion", "games": n} for n in (10_000, 40_000))]
    for number, keys in enumerate(sized(runs, runs[:1])):
        lines.append(line := {"run": " ".join(f"{key}={value}" for key, value in keys.items())})
        for device in ("cuda", "cpu"):
            run = trained(f"choice-{number}-{device}", keys | {"device": device})
            line[f"{device}: seconds"] = f"{run['seconds']:.0f}"
            line[f"{device}: ppg"] = judged(run, games=40_000, seed=1000)
    return f"""{table(lines)}

On {run["gpu"]}. Each is one run with seed 0 and its periodic matches, judged on 40,000 fresh games against pubeval."""


def champion() -> str:
    """`champion_gpu` with as many games as `champion` has, against the network that `champion` made."""
    run = trained("champion", {"experiment": "champion_gpu", "games": 1_400_000, "device": "cuda"})
    strength = judged(run, opponent={"name": "network", "checkpoint": "best_1"}, luck=True, games=8000, seed=3007)
    line = {"games": f"{run['games']:,}", "seconds": f"{run['seconds']:.0f}", "ppg against best_1": strength}
    return f"{table([line])}\n\nOn {run['gpu']}. {_ONE_RUN}"


def level() -> str:
    """The wall time from random weights to GNU Backgammon's strength at 0 plies, with `experiment=sprint` on a GPU."""
    lines = []
    for minutes in sized((0.5, 1), (0.5,)):
        run = trained(f"level-{minutes}", {"experiment": "sprint", "minutes": minutes, "device": "cuda"})
        strength = judged(run, **{"opponent": "gnubg", "player.prune": True}, luck=True, games=8000, seed=3004)
        lines.append({"minutes": minutes, "seconds in all": f"{run['seconds']:.0f}", "games": f"{run['games']:,}"})
        lines[-1]["ppg against GNU Backgammon"] = strength
    return f"{table(lines)}\n\nOn {run['gpu']}. {_ONE_RUN}"
