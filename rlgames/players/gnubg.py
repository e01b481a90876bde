"""GNU Backgammon as a player."""

import re

import numpy as np

from rlgames.arrays import Boards, Ints
from rlgames.errors import RunError
from rlgames.games.backgammon.board import BAR, OFF, OPPONENT_BAR, OPPONENT_OFF
from rlgames.games.backgammon.dice import DICE
from rlgames.games.backgammon.formats.identifiers import position_id
from rlgames.games.backgammon.moves import play_step
from rlgames.games.contract import Game
from rlgames.games.options import Options
from rlgames.parallel import raise_if_stopped
from rlgames.players.agent import Agent, Turn
from rlgames.players.gnubg_process import GnubgProcess

_SLOT = r"(?:2[0-5]|1?[0-9])"
_REPLY = re.compile(rf"(?:{_SLOT}/{_SLOT}\*? *)*")


def _fibs_board(position: Boards, roll: int) -> str:
    """The board in the format of the FIBS server: a money game with a centred cube, and the mover to play."""
    slots = position.tolist()
    names_and_score = ("board", "mover", "opponent", 0, 0, 0)
    points = (slots[OPPONENT_BAR], *slots[1 : BAR + 1])
    turn_and_dice = (1, *DICE[roll], 0, 0)
    cube_and_direction = (1, 1, 1, 0, 1, -1, OFF, BAR)
    off_and_bar = (slots[OFF], -slots[OPPONENT_OFF], slots[BAR], -slots[OPPONENT_BAR])
    fields = (*names_and_score, *points, *turn_and_dice, *cube_and_direction, *off_and_bar, 2, 0, 0, 0)
    return ":".join(map(str, fields)) + " jacobyrule off"


class GnubgAgent(Agent):
    def __init__(self, game: Game, program: str, plies: int, patience: float) -> None:
        super().__init__(game)
        self._process = GnubgProcess(program, plies, patience)
        self._start_up = self._process.cpu_seconds()

    def choose(self, turn: Turn) -> Ints:
        options = Options.of(self.game, turn.states, turn.chances)
        moves, starts, after = options.moves, options.starts, options.afterstates
        chosen = starts[:-1].copy()
        for i in np.flatnonzero(np.diff(starts) > 1):
            raise_if_stopped()
            chosen[i] += self._pick(turn.states[i], turn.chances[i], after[starts[i] : starts[i + 1]])
        return moves[chosen]

    def _pick(self, position: Boards, roll: int, after: Boards) -> int:
        reply, board = self._process.ask(_fibs_board(position, roll)), position.copy()
        if _REPLY.fullmatch(reply):
            for source, target in re.findall(r"(\d+)/(\d+)", reply):
                play_step(board, int(source), int(target))
            if len(found := np.flatnonzero((after == board).all(axis=1))):
                return int(found[0])
        raise RunError(f"GNU Backgammon answered {reply!r} to {position_id(position)} with {DICE[roll]}: no legal move")

    def child_cpu_seconds(self) -> float:
        return self._process.cpu_seconds() - self._start_up

    def close(self) -> None:
        self._process.close()
