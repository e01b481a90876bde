"""The host's share of training on a GPU, timed without one: `python -m experiments.gpu.ceiling`."""

import tempfile
import timeit
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from rlgames.training.selfplay.device_mover import DeviceMover

from experiments.gpu.recipes import Recipe, Values, fused_speed, recipes, shrunk
from experiments.gpu.rounds import RoundCost, steady_round
from experiments.study import machine, spread, table
from rlgames import api
from rlgames.games.backgammon import GAME
from rlgames.games.tensor_play import tensor_play
from rlgames.settings import merged
from rlgames.training.preparation import prepare

REPEATS = range(5)
_ROUNDS, _COUNTED_ROUNDS = 100, 12
_METHOD = f"""**These are ceilings, and no GPU's figures.** They say how fast training could be if the device's own
work took no time. Each recipe has the sizes that `device=cuda` gives it. `champion` keeps its preset's small rounds.
`champion_gpu` is the same model and targets with far fewer steps a game, and stands beside `champion` on the CPU. It
[learns less from each game](../learning/champion_gpu.md).

The real trainer runs the device's code on the CPU, with tensors so small that little but the cost of calling torch is
left: one game a round, two units a layer, two rows for a roll's moves, and games of a fixed length.
Slots and batches shrink in proportion, so that it makes the calls, waits and copies of a full round. Both rounds are
counted below, the full one in a run with the compiled rules. If the small one has fewer steps, or fewer turns and
blocks, its time is scaled up by the larger shortfall. The time to deal a full round's games is added.

Each figure is the median and range of {len(REPEATS)} repeats, in which the two take turns. Matches and saves are left
out. A call to CUDA costs the host more than a call on the CPU does, so a card's own host has a lower ceiling."""


def _small(values: Values) -> Values:
    full = api.TrainSettings.from_dict(values)
    model = {"init": None, "model.hidden": [2] * len(full.model.hidden), "model.pruner": min(full.model.pruner, 2)}
    place = {"device": "cpu", "evaluator": "torch", "threads": 1}
    return merged(shrunk(values, full.td.games_per_round), model | place)


@contextmanager
def _with_little_work(turns: int) -> Iterator[None]:
    """A roll that finds no rows gets some other roll's move. The games are then nonsense, so only `turns` ends them."""
    start, check = DeviceMover.__init__, DeviceMover.had_enough_rows

    def start_with_two_rows(mover: DeviceMover, network: object, judges_luck: bool, _: float) -> None:
        start(mover, network, judges_luck, 2)

    def check_in_vain(mover: DeviceMover) -> bool:
        check(mover)
        mover.rows_per_roll = 2
        return True

    with (
        patch.multiple(DeviceMover, __init__=start_with_two_rows, had_enough_rows=check_in_vain),
        patch.dict(vars(GAME), max_turns=turns),
        patch.object(tensor_play(GAME, torch.device("cpu")), "_checkers", -1),
    ):
        yield


def _full_round(recipe: Recipe) -> RoundCost:
    """Luck changes no count, and so is left out."""
    return steady_round(merged(recipe.on_gpu, {"device": "cpu", "td.luck": False}), _COUNTED_ROUNDS)


def _dealing_seconds(settings: api.TrainSettings) -> float:
    self_play = prepare(api.TrainSettings(device="cpu", eval={"opponents": []}))
    return float(np.median(timeit.repeat(lambda: self_play.deal(range(settings.td.games_per_round)), number=1)))


def _lines(recipe: Recipe) -> tuple[dict[str, str], dict[str, str]]:
    settings, full = api.TrainSettings.from_dict(recipe.on_gpu), _full_round(recipe)
    games, dealing = settings.td.games_per_round, _dealing_seconds(settings)
    ceilings, fused = [], []
    for seed in REPEATS:
        with _with_little_work(round(full.turns * settings.td.games_at_once / games)):
            small = steady_round(_small(recipe.on_gpu) | {"seed": seed}, _ROUNDS)
        shortfall = max(1, (full.turns + full.blocks) / (small.turns + small.blocks), full.steps / small.steps)
        ceilings.append(games / (small.seconds * shortfall + dealing))
        fused.append(fused_speed(recipe, seed))
    speeds = {
        "recipe": recipe.name,
        "ceiling, games a second": spread(ceilings, ",.0f"),
        "one fused thread": spread(fused, ",.0f"),
        "ratio": spread(np.divide(ceilings, fused), ".0f"),
    }
    sizes = {"games at once": settings.td.games_at_once, "games a round": games, "batch": settings.optim.batch_size}
    counts = {
        f"{name}, full (small)": f"{getattr(full, name):.1f} ({getattr(small, name):.1f})"
        for name in ("turns", "blocks", "steps")
    }
    return speeds, {"recipe": recipe.name} | {name: f"{size:,}" for name, size in sizes.items()} | counts


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        speeds, rounds = zip(*map(_lines, recipes(folder)), strict=True)
    parts = [
        "# The ceiling that the host sets for training on a GPU",
        f"Written by `python -m experiments.gpu.ceiling`, on {machine()}.",
        *(table(speeds), _METHOD, table(rounds)),
    ]
    print(text := "\n\n".join(parts))
    Path(__file__).with_suffix(".md").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main()
