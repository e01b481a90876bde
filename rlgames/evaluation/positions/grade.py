"""How well a player chooses in positions whose answers are known."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rlgames.arrays import Ints
from rlgames.compiled.streams import stream
from rlgames.evaluation.matches.seat import Cost, Seat
from rlgames.evaluation.positions.problems import Answer, CubeProblem, Problem
from rlgames.games.batch import bits_by_number
from rlgames.games.contract import Game
from rlgames.games.stakes import Offer, rows_of
from rlgames.parallel import map_chunks, ranges
from rlgames.players.agent import Turn
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.player import Player
from rlgames.search.cube.model import CubeValues
from rlgames.stats import Estimate, mean_estimate, rate_estimate

_LOSS_SPREAD = 0.05  # a common size of mistake


class Answered(NamedTuple):
    answers: list[Answer]
    cost: Cost


@dataclass(frozen=True)
class Marks:
    decisions: int
    mean_loss: Estimate | None  # in backgammon: equity per decision
    accuracy: Estimate  # the share of choices that lose nothing


@dataclass(frozen=True)
class GradeResult(Marks):
    classes: dict[str, Marks]
    cpu_seconds: float
    leaves: int
    simulations: int
    choices: list[str | int | dict[str, bool]]
    simulations_cut_off: int = 0  # those that reached the game's turn limit


def answer(
    loaded: LoadedPlayers, player: Player, problems: Sequence[Any], seed: int, threads: int
) -> Iterator[Answered]:
    """The player's answers, chunk by chunk. The problems are all `Problem`s, or all `CubeProblem`s."""

    def work(numbers: range) -> Answered:
        chunk, keys = problems[numbers.start : numbers.stop], bits_by_number(stream(seed, "grade"), np.array(numbers))
        decide = _cube_actions if isinstance(chunk[0], CubeProblem) else _moves
        with Seat(player, loaded) as seat:
            return Answered(decide(seat, chunk, keys), seat.cost)

    return map_chunks(work, ranges(len(problems), player.chunk_size), loaded.threads_for([player], threads))


def _moves(seat: Seat, problems: Sequence[Problem], keys: Ints) -> list[Answer]:
    states, chances = np.array([each.state for each in problems]), np.array([each.chance for each in problems])
    moves = seat.play(Turn(states, chances, keys, np.arange(len(problems))))[0].tolist()
    return [each.answers[move] for each, move in zip(problems, moves, strict=True)]


def _cube_actions(seat: Seat, problems: Sequence[CubeProblem], keys: Ints) -> list[Answer]:
    """The player decides for both sides, and a row's loss is the sum of the two."""
    states, stakes, no_double, double_take, *_ = zip(*problems, strict=True)
    offer = Offer(np.array(states), rows_of(stakes), keys)
    truth = CubeValues(np.array(no_double, float), np.array(double_take, float), np.ones(len(problems)))
    doubles, takes = seat.doubles(offer), seat.takes(offer)
    losses = truth.doubler_losses(doubles) + truth.taker_losses(takes)
    rows = zip(doubles.tolist(), takes.tolist(), losses.tolist(), strict=True)
    return [Answer({"double": double, "take": take}, loss) for double, take, loss in rows]


def mark(game: Game, problems: Sequence[Problem | CubeProblem], chunks: Iterable[Answered]) -> GradeResult:
    parts = list(chunks)
    answers, cost = [each for part in parts for each in part.answers], sum((part.cost for part in parts), Cost())

    def marks(kind: str | None) -> Marks:
        losses = np.array([given.loss for given, of in zip(answers, problems, strict=True) if kind in (None, of.kind)])
        mean_loss = mean_estimate(losses, 0, 2 * game.max_points, _LOSS_SPREAD) if game.identify else None
        return Marks(len(losses), mean_loss, rate_estimate(losses == 0))

    return GradeResult(
        **vars(marks(None)),
        classes={kind: marks(kind) for kind in sorted({each.kind for each in problems if each.kind is not None})},
        cpu_seconds=cost.cpu_seconds,
        leaves=cost.leaves,
        simulations=cost.simulations,
        choices=[each.choice for each in answers],
        simulations_cut_off=cost.cut_off,
    )
