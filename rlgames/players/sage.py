"""Open Sage as a player, through its Python package."""

import os
from contextlib import nullcontext
from functools import cache
from types import SimpleNamespace
from typing import Any

import bgsage.analyzer

from rlgames.arrays import Boards
from rlgames.compiled.clock import off_the_clock
from rlgames.games.backgammon.board import BAR, OPPONENT_BAR
from rlgames.games.backgammon.dice import DICE
from rlgames.games.backgammon.formats.identifiers import board_of
from rlgames.games.contract import Game
from rlgames.games.stakes import CENTRED, MINE, THEIRS, Stakes
from rlgames.players.engine import EngineAgent

_OWNERS = {MINE: "player", CENTRED: "centered", THEIRS: "opponent"}

# A player's CPU time is that of the thread that asks it, so Open Sage must hand no work to others. It takes
# `parallel_threads=1` as 2, and has no setting at all for the pool that values its cubeful moves.
os.environ["BGBOT_MULTIPLY_THREADS"] = "1"
bgsage.analyzer.ThreadPoolExecutor = lambda max_workers: nullcontext(SimpleNamespace(map=map))


@cache
def _analyser(plies: int, cubeful: bool) -> Any:
    """Threads may share one. Loading its weights is start-up, which a player's CPU time leaves out."""
    with off_the_clock():
        return bgsage.BgBotAnalyzer(eval_level=f"{plies + 1}ply", cubeful=cubeful)


def sage_board(position: Boards) -> list[int]:
    """The opponent's bar, counted above 0, and then the points and the mover's bar."""
    return [-int(position[OPPONENT_BAR]), *position[1 : BAR + 1].tolist()]


def _keywords(stakes: Stakes) -> dict[str, Any]:
    cube = {"cube_value": stakes.cube, "cube_owner": _OWNERS[stakes.owner], "jacoby": stakes.jacoby, "beaver": False}
    return cube | {"away1": stakes.away, "away2": stakes.opponent_away, "is_crawford": stakes.crawford}


class SageAgent(EngineAgent):
    name = "Open Sage"

    def __init__(self, game: Game, plies: int) -> None:
        super().__init__(game)
        self._plies = plies

    def _move(self, position: Boards, roll: int, stakes: Stakes | None) -> tuple[Boards, object]:
        analyser, keywords = _analyser(self._plies, stakes is not None), _keywords(stakes or Stakes())
        after = analyser.checker_play(sage_board(position), *DICE[roll].tolist(), **keywords).moves[0].board
        opposing = [max(-count, 0) for count in after[BAR - 1 : 0 : -1]]
        return board_of([max(count, 0) for count in after[1:]], [*opposing, after[0]]), after

    def _doubles(self, position: Boards, stakes: Stakes) -> bool:
        return bool(self._cube_action(position, stakes).should_double)

    def _takes(self, position: Boards, stakes: Stakes) -> bool:
        return bool(self._cube_action(position, stakes).should_take)

    def _cube_action(self, position: Boards, stakes: Stakes) -> Any:
        return _analyser(self._plies, True).cube_action(sage_board(position), **_keywords(stakes))
