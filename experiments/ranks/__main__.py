"""One run across processes, on the champion's recipe. Run it while nothing else does."""

import json
import math
import statistics
import subprocess
import time
import timeit
from itertools import product
from typing import NamedTuple

from safetensors.numpy import load_file

from experiments.gpu.recipes import preset
from experiments.study import compile_training, launcher, main, run, spread, table
from rlgames import api
from rlgames.settings import merged
from rlgames.training.preparation import prepare
from rlgames.training.selfplay.games import Round
from rlgames.training.state import RunState

REPEATS = range(5)
_WORDS = ("train", "experiment=champion", "init=best_1", "games=3600", "eval.opponents=[]", "threads=1")
_ROUND, _BATCH, _STEPS = 120, 1536, 5  # the recipe's, where a game has about 55 turns


def speed() -> str:
    """Two ranks of one thread, beside one thread."""
    compile_training("experiment=champion")
    gains, alike = [], 0
    for seed in REPEATS:
        alone, shared = (run(f"ranks/{time.time_ns()}", *_WORDS, f"seed={seed}", ranks=ranks) for ranks in (1, 2))
        gains.append(alone["wall_seconds"] / shared["wall_seconds"])
        ours, theirs = load_file(alone["checkpoint"]), load_file(shared["checkpoint"])
        alike += all((ours[name] == theirs[name]).all() for name in ours)
    return (
        f"Two ranks play **{spread(gains, '.2f')}** times the games a second of one thread. That is the median and "
        f"range over {len(REPEATS)} seeds of `rlgames {' '.join(_WORDS)}`, with and without torchrun in turn.\n\n"
        f"In {alike} of the {len(REPEATS)}, the two runs ended with the same weights, bit for bit."
    )


class Costs(NamedTuple):
    """In seconds."""

    play: float  # a game
    gradients: float  # of a game's samples
    steps: float  # the rest of a round's learning, which is mostly the optimiser's
    freeze: float  # an actor
    empty: float  # an order and its answer, with nothing in them
    weights: float  # on their way to a rank
    samples: float  # of a game, on their way
    step: float  # a gradient's way to rank 0, and the weights' way back

    def efficiency(self, ranks: int, games: int, shares_learning: bool) -> float:
        hops, playing, learning = math.log2(ranks), games * self.play, games * self.gradients + self.steps
        around = self.freeze + hops * self.weights + (ranks - 1) * self.empty / 2 + games * self.samples + self.play
        if shares_learning:
            exchanges = hops * (games * self.samples + _STEPS * self.step)
            busy = (playing + games * self.gradients) / ranks + self.steps + exchanges
        else:
            busy = max((playing + learning) / ranks, learning)
        return (playing + learning + self.freeze) / (ranks * (busy + around))


def _work(scale: int) -> tuple[float, float, float]:
    """The seconds to play, to learn and to freeze, with rounds and batches of so many times the recipe's."""
    sizes = {"td.games_per_round": scale * _ROUND, "optim.batch_size": scale * _BATCH}
    place = {"init": "best_1", "device": "cpu", "threads": 1, "eval.opponents": []}
    settings = api.TrainSettings.from_dict(merged(preset("champion"), sizes | place))
    self_play = prepare(settings)
    runner, games = (
        RunState.fresh(settings, self_play.loaded).runner,
        Round(self_play, range(scale * _ROUND), 0, 0.5, 0, ""),
    )
    actor = runner.freeze()
    samples = runner.collect(actor, games).samples
    works = {3: lambda: runner.collect(actor, games), 20: lambda: runner.learn(samples, games), 9: runner.freeze}
    runner.learn(samples, games)
    play, learn, freeze = (timeit.timeit(work, number=times) / times for times, work in works.items())
    return play, learn, freeze


def _measured() -> Costs:
    (_, small, _), (play, large, freeze) = _work(1), _work(4)
    gradients = (large - small) / (3 * _ROUND)
    messages = json.loads(subprocess.check_output([*launcher(2), "-m", "experiments.ranks.messages"]))
    return Costs(play / (4 * _ROUND), gradients, small - _ROUND * gradients, freeze, **messages)


def efficiency() -> str:
    """What 8 and 64 ranks would gain: a calculation."""
    costs = Costs(*map(statistics.median, zip(*(_measured() for _ in range(3)), strict=True)))
    meanings = ("playing a game", "the gradients of its samples", f"the rest of a round's {_STEPS} steps")
    meanings += ("freezing an actor", "an empty order and answer", "sending the weights", "sending a game's samples")
    meanings += ("exchanging a step's gradient and weights",)
    measured = [{"cost": meaning, "ms": f"{1000 * cost:.3f}"} for meaning, cost in zip(meanings, costs, strict=True)]
    lines = []
    for ranks, is_shared in product((2, 8, 64), (False, True)):
        by_games = {games: costs.efficiency(ranks, games, is_shared) for games in range(_ROUND, 65_536, _ROUND)}
        line = {"ranks": ranks, "share_learning": str(is_shared).lower()}
        line |= {f"{games:,} games": f"{by_games[games]:.0%}" for games in (120, 960, 7680, 61_440)}
        for goal in (0.4, 0.8):
            enough = (f"{games:,}" for games, share in by_games.items() if share >= goal)
            line[f"the round for {goal:.0%}"] = next(enough, "none")
        lines.append(line)
    return f"""**These efficiencies are calculated, and not measured.** Each is one thread's time for a round, over
that of all ranks together. The columns are sizes of round. Batches grow with it, so that it keeps its {_STEPS} steps.

{table(lines)}

They come from these costs: medians of three measurements, on one thread and between two processes on 127.0.0.1.

{table(measured)}

A message to all ranks is taken to cost log₂(ranks) times one to a single rank. Rank 0 takes the answers one after
another, and each round ends with a wait of one game. Without `share_learning` a round lasts at least as long as rank 0
takes to learn. A real network adds its own delay, and larger rounds learn less from each game of a short run.
[Two ranks as measured](speed.md) fall short of their row here, so read the others as upper limits too."""


main(__file__, speed, efficiency)
