"""The positions that a run grades its network on. They are the same at every point of its curve."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from rlgames.arrays import Ints
from rlgames.evaluation.matches.seat import Seat
from rlgames.evaluation.positions.grade import Marking, Marks, keys_of_rows
from rlgames.evaluation.positions.problems import Problem, digest_of_problems, read_problems
from rlgames.evaluation.shipped import SHIPPED
from rlgames.games.contract import Game
from rlgames.games.turns import Turn
from rlgames.parallel import map_chunks, ranges
from rlgames.players import Player
from rlgames.players.loaded import LoadedPlayers
from rlgames.training.settings import TrainSettings


class GradedPositions:
    """They are kept as arrays, since a run goes through thousands of them many times."""

    def __init__(self, game: Game, problems: Sequence[Problem]) -> None:
        self.digest, self._marking = digest_of_problems(problems), Marking(game, problems)
        self._states = np.array([each.state for each in problems])
        self._chances = np.array([each.chance for each in problems])
        self._counts = np.array([len(each.moves) for each in problems])
        self._moves = np.array([move for each in problems for move in each.moves])
        self._losses = np.array([loss for each in problems for loss in each.losses], np.float64)

    def marks_of(self, player: Player, loaded: LoadedPlayers, seed: int, threads: int) -> Marks:
        """Those that `grade` would give."""

        def choose(part: range) -> Ints:
            rows = np.array(part)
            turn = Turn(self._states[rows], self._chances[rows], keys_of_rows(seed, rows), np.arange(len(rows)))
            with Seat(player, loaded) as seat:
                return seat.play(turn)[0]

        parts = map_chunks(choose, ranges(len(self._states), player.chunk_size), loaded.threads_for([player], threads))
        chosen = np.concatenate(list(parts))
        return self._marking.of(self._losses[self._moves == np.repeat(chosen, self._counts)])


def graded_positions(settings: TrainSettings, game: Game) -> GradedPositions | None:
    name = settings.eval.positions
    if name is None:
        return None
    return (_read_once if name.startswith(SHIPPED) else _read)(game, name, settings.eval.decisions)


def _read(game: Game, name: str, decisions: int | None) -> GradedPositions:
    return GradedPositions(game, read_problems(game, name, "eval.positions")[:decisions])


_read_once = cache(_read)  # a shipped file cannot change, and takes a second to read
