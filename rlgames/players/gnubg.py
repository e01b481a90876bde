"""GNU Backgammon as a player."""

import re
from collections.abc import Sequence

from rlgames.arrays import Boards
from rlgames.errors import RunError
from rlgames.games.backgammon.board import BAR, OFF, OPPONENT_BAR, OPPONENT_OFF
from rlgames.games.backgammon.dice import DICE
from rlgames.games.backgammon.formats.identifiers import board_of
from rlgames.games.backgammon.moves import play_step
from rlgames.games.contract import Game
from rlgames.games.stakes import MINE, THEIRS, Stakes
from rlgames.players.engine import EngineAgent
from rlgames.players.gnubg_process import GnubgProcess

_SLOT = r"(?:2[0-5]|1?[0-9])"
_REPLY = re.compile(rf"(?:{_SLOT}/{_SLOT}\*? *)*")
_NO_DICE = (0, 0)
_ANSWERS = {False: ("double", "roll"), True: ("take", "drop")}  # by whether the double has been made
# Questions to which the answer is yes, and is no if the two scores change places. The side on roll has one
# checker left, which 34 rolls of 36 bear off. The trailer doubles after the Crawford game, and nobody
# passes to lose the match.
_LAST_ROLL = board_of([0, 0, 0, 1, *[0] * 21], [1, *[0] * 24])
_PROBES = {False: Stakes(away=2, opponent_away=1), True: Stakes(2, MINE, away=2, opponent_away=9)}


def _fibs_board(position: Boards, dice: Sequence[int], stakes: Stakes, is_doubled: bool = False) -> str:
    """The board in the format of the FIBS server, seen by the side on roll, and then the rules."""
    slots, length = position.tolist(), max(stakes.away, stakes.opponent_away)
    names_and_score = ("board", "mover", "opponent", length, length - stakes.away, length - stakes.opponent_away)
    points = (slots[OPPONENT_BAR], *slots[1 : BAR + 1])
    turn_and_dice = (1, *dice, 0, 0)
    cube = (stakes.cube, int(stakes.owner != THEIRS), int(stakes.owner != MINE), int(is_doubled))
    direction = (1, -1, OFF, BAR)
    off_and_bar = (slots[OFF], -slots[OPPONENT_OFF], slots[BAR], -slots[OPPONENT_BAR])
    is_crawford_over = min(stakes.away, stakes.opponent_away) == 1 and not stakes.crawford
    last = (2, 0, int(is_crawford_over), 0)
    fields = (*names_and_score, *points, *turn_and_dice, *cube, *direction, *off_and_bar, *last)
    rules = {"jacobyrule": stakes.jacoby, "crawfordrule": stakes.crawford, "beavers": False}
    switches = (f"{rule} {'on' if is_on else 'off'}" for rule, is_on in rules.items())
    return " ".join([":".join(map(str, fields)), *switches])


def _swapped(stakes: Stakes) -> Stakes:
    return stakes._replace(away=stakes.opponent_away, opponent_away=stakes.away)


def _is_yes(reply: str, is_doubled: bool) -> bool:
    """It may ask for a beaver where there are none, and that is a take."""
    yes, no = _ANSWERS[is_doubled]
    if reply not in (yes, no, *["beaver"] * is_doubled):
        raise RunError(f"GNU Backgammon answered {reply!r} to a cube decision, and neither {yes} nor {no}")
    return reply != no


class GnubgAgent(EngineAgent):
    name = "GNU Backgammon"

    def __init__(self, game: Game, program: str, plies: int, patience: float, is_cubeful: bool = False) -> None:
        super().__init__(game)
        self._process = GnubgProcess(program, plies, patience, is_cubeful)
        self._start_up = self._process.cpu_seconds()
        self._swaps_scores: dict[bool, bool] = {}

    def _move(self, position: Boards, roll: int, stakes: Stakes | None) -> tuple[Boards | None, str]:
        reply, board = self._ask(position, DICE[roll], stakes or Stakes()), position.copy()
        if not _REPLY.fullmatch(reply):
            return None, reply
        for source, target in re.findall(r"(\d+)/(\d+)", reply):
            play_step(board, int(source), int(target))
        return board, reply

    def _doubles(self, position: Boards, stakes: Stakes) -> bool:
        return _is_yes(self._ask(position, _NO_DICE, stakes), is_doubled=False)

    def _takes(self, position: Boards, stakes: Stakes) -> bool:
        return _is_yes(self._ask(position, _NO_DICE, stakes, is_doubled=True), is_doubled=True)

    def _ask(self, position: Boards, dice: Sequence[int], stakes: Stakes, is_doubled: bool = False) -> str:
        if stakes.away and is_doubled not in self._swaps_scores:
            self._swaps_scores[is_doubled] = self._reads_scores_swapped(is_doubled)
        written = _swapped(stakes) if stakes.away and self._swaps_scores[is_doubled] else stakes
        return self._process.ask(_fibs_board(position, dice, written, is_doubled))

    def _reads_scores_swapped(self, is_doubled: bool) -> bool:
        """Version 1.07 does so for moves and doubles, and not for takes. Others may not, so each process is asked."""
        plain, swapped = (
            _is_yes(self._process.ask(_fibs_board(_LAST_ROLL, _NO_DICE, stakes, is_doubled)), is_doubled)
            for stakes in (_PROBES[is_doubled], _swapped(_PROBES[is_doubled]))
        )
        if plain == swapped:
            raise RunError("this GNU Backgammon does not heed the score that it is sent, and so cannot play matches")
        return swapped

    def child_cpu_seconds(self) -> float:
        return self._process.cpu_seconds() - self._start_up

    def close(self) -> None:
        self._process.close()
