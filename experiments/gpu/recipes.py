"""The recipes that this study times, read without Hydra."""

import tempfile
from importlib.resources import files
from typing import Any, NamedTuple

import yaml

from rlgames import api
from rlgames.settings import flatten, merged
from rlgames.training.gpu_sizes import gpu_sizes
from rlgames.training.monitoring.events import TrainResult

Values = dict[str, Any]  # of settings


class Recipe(NamedTuple):
    """It starts from a trained network, so that its games have their usual length."""

    name: str
    on_cpu: Values
    on_gpu: Values
    timed_games: int  # for some seconds on one thread


def preset(name: str) -> Values:
    return yaml.safe_load((files("rlgames._configs") / "experiment" / f"{name}.yaml").read_bytes())


def recipes(folder: str) -> list[Recipe]:
    """The default's network is trained first, in `folder`."""
    start = {"init": train({}, {"games": 20_000, "device": "cpu", "out": folder}).checkpoint}
    champion = preset("champion") | {"init": "best_1"}
    return [
        Recipe("default", start, merged(start, gpu_sizes(api.TrainSettings())), 12_000),
        Recipe("champion", champion, merged(champion, gpu_sizes(api.TrainSettings.from_dict(champion))), 1_440),
        Recipe("champion_gpu", champion, preset("champion_gpu") | {"init": "best_1"}, 1_440),
    ]


def shrunk(values: Values, divisor: int) -> Values:
    """With rounds, slots and batches in the same proportion to each other."""
    flat = flatten(api.TrainSettings.from_dict(values).to_dict())
    keys = ("td.games_per_round", "td.games_at_once", "optim.batch_size", "log_every")
    return merged(values, {key: max(flat[key] // divisor, 1) for key in keys})


def train(values: Values, changes: Values) -> TrainResult:
    """With no matches, and in a folder that is then deleted, unless `changes` says otherwise."""
    with tempfile.TemporaryDirectory() as out:
        values = merged(merged(values, {"eval.opponents": [], "out": out}), changes)
        return api.train(api.TrainSettings.from_dict(values), quiet=True)


def fused_speed(recipe: Recipe, seed: int) -> float:
    """Games a second of training on one thread."""
    place = {"device": "cpu", "evaluator": "fused", "threads": 1}
    result = train(recipe.on_cpu, place | {"seed": seed, "games": recipe.timed_games})
    return result.games / result.wall_seconds
