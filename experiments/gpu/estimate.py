"""What a GPU could do, from what is counted on the tests' stand-in for one and timed on the CPU."""

import time
from typing import Any

from experiments.gpu.card import recipes, settings_of
from experiments.study import sized, table
from rlgames.models.checkpoint import load_network
from rlgames.models.stored import torch_threads
from rlgames.settings import merged
from rlgames.training.algorithm_runner import AlgorithmRunner, new_network
from rlgames.training.build import build_run
from rlgames.training.samples import rows_of
from rlgames.training.selfplay.rounds import RoundPlan
from rlgames.training.settings import TrainSettings
from rlgames.training.start import finished
from tests.stand_in_gpu import stand_in_gpu

CARDS = {"H100": (3.35e12, 67e12), "RTX 4090": (1.01e12, 83e12)}  # bytes and float32 operations a second, by NVIDIA


def _changed(settings: TrainSettings, keys: dict[str, Any]) -> TrainSettings:
    return TrainSettings.from_stored(merged(settings.to_dict(), {"td.replay": 0, "eval.opponents": [], **keys}))


def _passes(settings: TrainSettings) -> int:
    """How often a sample is learnt from."""
    return round(1 + settings.td.reuse) if settings.td.replay else 1


def _work_of_a_game(settings: TrainSettings) -> tuple[float, float, float]:
    """Its bytes, its operations and its turns: self-play, and the gradient of its samples."""
    games, passes = sized(256, 2), _passes(settings)
    settings = _changed(settings, {"td.games_at_once": games, "optim.batch_size": 2**20, "device": "cuda"})
    with stand_in_gpu() as counts:
        self_play = build_run(settings).self_play
        runner = AlgorithmRunner(settings, self_play.loaded, load_network(settings.init))
        actor, plan = runner.freeze(), RoundPlan(range(games), 0.0, 0.7, 0.0, is_last=True)
        counts.clear()
        samples = runner.collect(self_play, actor, plan).samples
        for _ in range(passes):
            runner.learn(self_play, samples, plan)
    return counts["bytes"] / games, counts["operations"] / games, rows_of(samples) / games + 1


def _host_seconds(settings: TrainSettings) -> tuple[float, float]:
    """For the calls of a turn, and of a step. The tensors are so small that little but the calls takes time."""
    tiny = {"model.hidden": [2] * len(settings.model.hidden), "model.pruner": min(settings.model.pruner, 2)}
    place = {"td.games_at_once": 1, "optim.batch_size": 2, "device": "cpu", "evaluator": "torch", "threads": 1}
    settings = _changed(settings, tiny | place)
    self_play = build_run(settings).self_play
    runner = AlgorithmRunner(settings, self_play.loaded, new_network(settings, self_play.loaded.game))
    turns, steps = [], []
    for game in range(sized(10, 2)):
        actor, plan = runner.freeze(), RoundPlan(range(game, game + 1), 0.0, 0.7, 0.0, is_last=True)
        started = time.process_time()
        samples = runner.collect(self_play, actor, plan).samples
        played = time.process_time()
        runner.learn(self_play, samples, plan)
        turns.append((played - started) / rows_of(samples))
        steps.append((time.process_time() - played) / (rows_of(samples) / 2))
    return min(turns), min(steps)


@torch_threads(1)
def estimate() -> str:
    """An estimate of the games a second that a GPU and its host allow."""
    costs, limits = [], []
    for name, (keys, games, _) in recipes().items():
        settings = finished(settings_of(keys | {"games": games}), on_gpu=True).settings
        (size, operations, turns), (a_turn, a_step) = _work_of_a_game(settings), _host_seconds(settings)
        slots, batch = settings.td.games_at_once, settings.optim.batch_size
        costs.append(
            {"recipe": name, "games at once": f"{slots:,}", "batch": f"{batch:,}", "MB a game": f"{size / 1e6:.0f}"}
            | {"GFLOP a game": f"{operations / 1e9:.2f}", "host ms a turn": f"{1e3 * a_turn:.1f}"}
            | {"host ms a step": f"{1e3 * a_step:.1f}"}
        )
        speeds = {card: 1 / (size / memory + operations / rate) for card, (memory, rate) in CARDS.items()}
        speeds["the host"] = 1 / (turns * (a_turn / slots + _passes(settings) * a_step / batch))
        limits.append({"recipe": name} | {part: f"{round(speed, -2):,.0f}" for part, speed in speeds.items()})
    return f"""**This is an estimate, and no GPU's figure.** A run is no faster than its card allows, or its host.

{table(limits)}

A card's limit is from the time to move a game's bytes and then to do its matrix products, both at the peak of its data
sheet, which no program reaches. The host's is from the time to make a game's share of the calls. A call to CUDA costs
more than one on the CPU does. Neither counts start-up, matches, the optimiser's own kernels, or the copying of
replayed samples, which the host keeps.

{table(costs)}

The recipes have the sizes that `device=cuda` gives them. `champion_2` has rivals, replay, and the network of `best_2`.
Bytes and operations are counted over 256 games from a trained network, on a stand-in that computes on the CPU. Each
tensor that a kernel reads or writes counts once in full. The host's times are the least of ten games, with one slot,
batches of two, and two units a layer."""
