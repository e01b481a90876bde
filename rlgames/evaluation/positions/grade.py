"""How well a player chooses in positions whose answers are known."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from rlgames.compiled.streams import stream
from rlgames.evaluation.matches.seat import Cost, Seat
from rlgames.evaluation.positions.problems import Answer, Problem
from rlgames.games.batch import bits_by_number
from rlgames.games.contract import Game
from rlgames.parallel import map_chunks, ranges
from rlgames.players.agent import Turn
from rlgames.players.loaded import LoadedPlayers
from rlgames.players.player import Player
from rlgames.stats import Estimate, mean_estimate, rate_estimate

_LOSS_SPREAD = 0.05  # a common size of mistake


class Classed(Protocol):
    """A row of any file that is graded."""

    @property
    def kind(self) -> str | None: ...
    @property
    def notices(self) -> tuple[str, ...]: ...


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
    loaded: LoadedPlayers, player: Player, problems: Sequence[Problem], seed: int, threads: int
) -> Iterator[Answered]:
    def work(numbers: range) -> Answered:
        chunk = problems[numbers.start : numbers.stop]
        states, chances = np.array([each.state for each in chunk]), np.array([each.chance for each in chunk])
        turn = Turn(states, chances, bits_by_number(stream(seed, "grade"), np.array(numbers)), np.arange(len(chunk)))
        with Seat(player, loaded) as seat:
            moves = seat.play(turn)[0].tolist()
            return Answered([each.answers[move] for each, move in zip(chunk, moves, strict=True)], seat.cost)

    return map_chunks(work, ranges(len(problems), player.chunk_size), loaded.threads_for([player], threads))


def mark(game: Game, problems: Sequence[Classed], chunks: Iterable[Answered]) -> GradeResult:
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
