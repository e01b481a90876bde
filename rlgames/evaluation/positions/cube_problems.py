"""Files of cube decisions whose equities are known, and how well a player decides in them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rlgames.arrays import States
from rlgames.compiled.streams import stream
from rlgames.errors import InputError
from rlgames.evaluation.matches.seat import Seat
from rlgames.evaluation.positions.grade import Answered
from rlgames.evaluation.positions.problems import Answer, is_number, kind_of
from rlgames.games.batch import bits_by_number
from rlgames.games.contract import Game
from rlgames.games.reading import read_situation
from rlgames.games.stakes import CENTRED, CUBE_LIMIT, CUBES, LONGEST_MATCH, MINE, Offer, Stakes, rows_of
from rlgames.parallel import map_chunks, ranges
from rlgames.players import Player
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.cube.model import CubeValues

_EQUITIES = ("no_double", "double_take")
_LARGEST_EQUITY = 1000


class CubeProblem(NamedTuple):
    state: States
    stakes: Stakes
    no_double: float  # equities, with a pass worth 1
    double_take: float
    kind: str | None
    notices: tuple[str, ...] = ()


def is_cube_row(row: Any) -> bool:
    return isinstance(row, dict) and any(key in row for key in _EQUITIES)


def cube_problem(game: Game, row: Any) -> CubeProblem:
    """The keys `cube`, `away` and `jacoby` take the place of what the position's ID says."""
    if not isinstance(row, dict) or "position" not in row or not all(is_number(row.get(key)) for key in _EQUITIES):
        raise InputError(
            "in a file of cube decisions, each row needs a position and the numbers no_double and double_take"
        )
    if any(abs(row[key]) > _LARGEST_EQUITY for key in _EQUITIES):
        raise InputError(f"no_double and double_take must be within ±{_LARGEST_EQUITY:,}, with a pass worth 1")
    state = read_situation(game, str(row["position"])).state
    stakes, ignored = game.cube_rules("a cube decision").read(row["position"])
    if "cube" in row:
        if not is_number(cube := row["cube"]) or cube not in CUBES:
            raise InputError(f"cube must be a power of 2, up to {CUBE_LIMIT:,}, and not {cube!r}")
        stakes = stakes._replace(cube=int(cube), owner=CENTRED if cube == 1 else MINE)
    if "away" in row:
        away = row["away"]
        is_score = (
            isinstance(away, list) and len(away) == 2 and all(each in range(1, LONGEST_MATCH + 1) for each in away)
        )
        if away is not None and not is_score:
            raise InputError(f"away must be null, or two numbers from 1 to {LONGEST_MATCH}, and not {away!r}")
        ours, theirs = map(int, away or (0, 0))
        stakes = Stakes(stakes.cube, stakes.owner, ours, theirs, jacoby=stakes.jacoby and not away)
    if not isinstance(jacoby := row.get("jacoby", stakes.jacoby), bool) or (jacoby and stakes.away):
        raise InputError(f"jacoby must be true or false, and false in a match, and not {jacoby!r}")
    if not (stakes := stakes._replace(jacoby=jacoby)).may_double:
        raise InputError(f"the side on roll cannot double, or cannot gain by it. {stakes}")
    return CubeProblem(state, stakes, row["no_double"], row["double_take"], kind_of(row), (ignored,) if ignored else ())


def answer_cubes(
    loaded: LoadedPlayers, player: Player, problems: Sequence[CubeProblem], seed: int, threads: int
) -> Iterator[Answered]:
    """The player decides for both sides, and a row's loss is the sum of the two."""

    def work(numbers: range) -> Answered:
        states, stakes, no_double, double_take, *_ = zip(*problems[numbers.start : numbers.stop], strict=True)
        offer = Offer(np.array(states), rows_of(stakes), bits_by_number(stream(seed, "grade"), np.array(numbers)))
        truth = CubeValues(np.array(no_double, float), np.array(double_take, float), np.ones(len(numbers)))
        with Seat(player, loaded) as seat:
            doubles, takes = seat.doubles(offer), seat.takes(offer)
            losses = truth.doubler_losses(doubles) + truth.taker_losses(takes)
            rows = zip(doubles.tolist(), takes.tolist(), losses.tolist(), strict=True)
            return Answered([Answer({"double": double, "take": take}, loss) for double, take, loss in rows], seat.cost)

    return map_chunks(work, ranges(len(problems), player.chunk_size), loaded.threads_for([player], threads))
