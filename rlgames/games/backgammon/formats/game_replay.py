"""Play through one game of a match file, and note whatever is out of the ordinary."""

import re

import numpy as np

from rlgames.arrays import Boards
from rlgames.errors import InputError
from rlgames.games.backgammon.board import BAR, OPPONENT_OFF, flip
from rlgames.games.backgammon.dice import ROLLS, roll_of
from rlgames.games.backgammon.formats.identifiers import board_of
from rlgames.games.backgammon.formats.notation import Hop, paths_in, read_move
from rlgames.games.backgammon.formats.transcript import Action, GameTranscript, Kind
from rlgames.games.backgammon.game import Backgammon
from rlgames.games.backgammon.moves import moves_and_afterstates, play_step
from rlgames.games.batch import batch
from rlgames.games.contract import ONGOING
from rlgames.games.records import PlayedTurn
from rlgames.games.stakes import CENTRED, CUBE_LIMIT, CUBES, THEIRS, Stakes

_RESULTS = (Kind.WIN, Kind.LOSS, Kind.RESIGNATION)
_UNUSED_DIE = re.compile(r"(?<!\S)0/0(?!\S)")
# A name, and the board from its side:
_BOARD_AFTER = re.compile(r"\((?:[^;]*;){5}([^;]*);(?:[^;]*;){6}((?:-?\d{1,2};){26})")
_NO_MOVE = re.compile(r"(?:(?:cannot|can't|can not|no) moves?)?\.?", re.IGNORECASE)
_UNRECORDED = re.compile(r"\?+|illegal (?:play|move).*", re.IGNORECASE)


class GameReplay:
    """If a play cannot be followed, the rest of the game still counts for the rolls, the cube and the result."""

    def __init__(self, game: Backgammon, written: GameTranscript, start: Stakes, cube_limit: int = CUBE_LIMIT) -> None:
        self.turns, self.rolls, self.notes = list[PlayedTurn](), 0, list[str]()
        self.stakes = start  # as side 0 sees them
        self.result: int | None = None  # for side 0 and each unit of the cube, once the rules have ended the game
        self._game, self._written, self._names, self._cube_limit = game, written, written.names, cube_limit
        self._board: Boards | None = game.start.copy()  # as side 0 sees it
        self._is_set_up = False  # since the last turn
        self._doubler: int | None = None  # while a double awaits its answer
        self._has_beaver = False  # until the next roll. Some files leave out its take
        self._follow(written.actions)

    def _follow(self, actions: list[Action]) -> None:
        last = next((each for each in reversed(actions) if each.kind not in _RESULTS), None)
        for action in actions:
            if action.kind in _RESULTS:
                if action.kind == Kind.WIN and last and action.line < last.line and self.result is None:
                    self._lose_board(action, "the game goes on after a result, as when its board was edited")
            elif self.result is not None:
                self._note(action, "the game is already over, so the rest of it is left out")
                return
            elif action.kind == Kind.ROLL:
                self._roll(action, is_last=action is last)
            elif action.kind == Kind.SET_UP:
                self._set_up(action)
            elif action.kind == Kind.GAP:
                self._lose_board(action, "the file does not give the board here")
            elif action.kind != Kind.DOUBLE:
                self._answer(action)
            elif self._doubler == 1 - action.side or self._has_beaver:
                self._answer(action._replace(kind=Kind.BEAVER))
            else:
                self._double(action)

    def _note(self, action: Action, text: str) -> None:
        self.notes.append(self._written.note(text, action))

    def _lose_board(self, action: Action, cause: str) -> None:
        if self._board is not None:
            self._note(action, f"{cause}, so the rest of this game is not judged, unless the file gives a board")
        self._board = None

    def _set_up(self, action: Action) -> None:
        """What is already so needs no note."""
        counts, cube, owner = action.set_up
        if self._doubler is not None:
            raise self._written.error("a position is set up before the double has its answer", action)
        if cube is not None and cube not in CUBES:
            raise self._written.error(f"no cube shows {cube}", action)
        owner = self.stakes.owner if owner is None else owner
        stakes = self.stakes._replace(cube=cube or self.stakes.cube, owner=owner)
        if stakes != self.stakes:
            whose = "centred" if stakes.owner == CENTRED else f"owned by {self._names[stakes.owner == THEIRS]}"
            self._note(action, f"the cube is set to {stakes.cube}, {whose}")
            self.stakes = stakes
        if counts is None:
            return
        try:
            board = board_of(counts[0], counts[1], self._game.checkers)
            if not all(map(any, counts)):
                raise InputError("a side has no checkers left")
        except InputError as error:
            self._lose_board(action, f"the board that is set up is impossible ({error})")
            return
        if self._board is None or not np.array_equal(board, self._board):
            self._note(action, "play goes on from a board that the file sets up")
            self._board, self._is_set_up = board, True

    def _seen_by(self, side: int) -> Stakes:
        """Nobody may double a cube that is at the file's limit."""
        stakes = self.stakes._replace(crawford=True) if self._cube_limit <= self.stakes.cube else self.stakes
        return stakes.turned if side else stakes

    def _begin_turn(self, action: Action) -> None:
        assert self._board is not None
        side, board = action.side, _turned(self._board) if action.side else self._board.copy()
        if self.turns and self.turns[-1].side == side and not self._is_set_up and self._could_move(_turned(board)):
            self._note(action, f"a turn of {self._names[1 - side]} is missing before this one")
        is_opening = not self.turns and not self._is_set_up
        self.turns.append(PlayedTurn(action.line, len(self.turns), side, board, self._seen_by(side), is_opening))
        self._is_set_up = False

    def _could_move(self, position: Boards) -> bool:
        """With any roll. Some files leave out the turns of a player who is shut out."""
        return any(moves_and_afterstates(position, roll)[0][0] != self._game.pass_move for roll in range(ROLLS))

    def _double(self, action: Action) -> None:
        if self._doubler is not None:
            raise self._written.error("a second double comes before the first has its answer", action)
        offered = int(found[0]) if (found := re.search(r"\d{1,9}", action.text)) else 2 * self.stakes.cube
        if offered != 2 * self.stakes.cube:
            if offered < 2 or offered.bit_count() > 1:
                raise self._written.error(f"no cube shows {offered}", action)
            was = self.stakes.cube
            self._note(action, f"the double to {offered} shows that the cube was on {offered // 2}, not {was}")
            self.stakes = self.stakes._replace(cube=offered // 2)
        if self.stakes.cube >= CUBE_LIMIT:
            raise self._written.error(f"the cube goes above its limit of {CUBE_LIMIT:,}", action)
        if self.stakes.cube >= self._cube_limit:
            self._note(action, f"this double passes the file's cube limit of {self._cube_limit}, which is dropped")
            self._cube_limit = CUBE_LIMIT
        if self._seen_by(action.side).owner == THEIRS:
            self._note(action, f"{self._names[action.side]} doubles without owning the cube, which is not judged")
        self._doubler = action.side
        if self._board is not None:
            self._begin_turn(action)
            self.turns[-1] = self.turns[-1]._replace(is_doubled=True)

    def _answer(self, action: Action) -> None:
        if self._doubler is not None:
            self._answer_double(action, self._doubler)
        elif action.kind == Kind.BEAVER and self.stakes.owner != CENTRED:  # a raccoon, or a beaver after its take
            self._beaver(action)
        elif self._has_beaver:
            self._has_beaver = False
            if action.kind == Kind.PASS:
                self.stakes, self.result = self.stakes._replace(cube=self.stakes.cube // 2), 2 * action.side - 1
        elif not self._written.has(Kind.RESIGNATION) and not self._written.has(Kind.LOSS):  # those are answered too
            raise self._written.error(f"there is no double to {action.kind}", action)

    def _answer_double(self, action: Action, doubler: int) -> None:
        self._doubler = None
        if self._board is not None:
            self.turns[-1] = self.turns[-1]._replace(is_taken=action.kind != Kind.PASS)
        if action.kind == Kind.PASS:
            self.result = 1 - 2 * doubler
            return
        self.stakes = self.stakes.turned.taken.turned if doubler else self.stakes.taken
        if action.kind == Kind.BEAVER:
            self._beaver(action)

    def _beaver(self, action: Action) -> None:
        self.stakes, self._has_beaver = self.stakes._replace(cube=min(2 * self.stakes.cube, CUBE_LIMIT)), True
        self._note(action, f"a beaver puts the cube on {self.stakes.cube}. It is judged only as a take")

    def _roll(self, action: Action, is_last: bool) -> None:
        if self._doubler is not None:
            raise self._written.error("a roll comes before the double has its answer", action)
        self._has_beaver = False
        text = _UNUSED_DIE.sub("", action.text[3:]).strip()
        is_unrecorded, is_empty = bool(_UNRECORDED.fullmatch(text)), bool(_NO_MOVE.fullmatch(text))
        try:
            roll = roll_of([int(die) for die in action.text[:2]])
            hops = [] if is_unrecorded or is_empty else [hop for path in paths_in(text) for hop in path.hops]
        except InputError as error:
            raise self._written.error(str(error), action) from None
        self.rolls += not (is_last and is_unrecorded)
        if self._board is None:
            return
        last = self.turns[-1] if self.turns else None
        follows_own_double = last and last.is_taken and last.event is None and last.side == action.side
        if not follows_own_double:
            self._begin_turn(action)
        turn = self.turns[-1] = self.turns[-1]._replace(stakes_of_move=self._seen_by(action.side), event=roll)
        moves, legal = moves_and_afterstates(turn.state, roll)
        if written := _BOARD_AFTER.search(text):
            self.rolls += is_last
            self._note(action, f"{self._names[action.side]}'s play is marked as illegal")
            is_movers_view = written[1].strip() == self._names[action.side]
            self._reach(action, _board_after(turn.state, written[2], is_movers_view), None)
        elif is_last and (is_unrecorded or (is_empty and moves[0] != self._game.pass_move)):
            self.rolls -= is_empty
        elif is_unrecorded:
            is_forced = text.startswith("?") and len(moves) == 1
            self._reach(action, legal[0] if is_forced else None, int(moves[0]))
        else:
            after = _as_written(turn.state, hops)
            try:
                move = _legal_move(turn.state, roll, after, "" if is_empty else text)
            except InputError as error:
                self._note(action, f"{self._names[action.side]}'s play {action.text} is illegal: {error}")
                self._reach(action, after, None)
            else:
                self._reach(action, legal[moves == move][0], move)

    def _reach(self, action: Action, after: Boards | None, move: int | None) -> None:
        if after is None:
            self._lose_board(action, "the board after this play is not known")
            return
        self.turns[-1] = self.turns[-1]._replace(move=move, after=after)
        self._board = _turned(after) if action.side else after
        if (result := int(batch(self._game).results_after(after[None].copy())[0])) != ONGOING:
            self.result = -result if action.side else result


def _turned(board: Boards) -> Boards:
    flip(other := board.copy())
    return other


def _as_written(position: Boards, hops: list[Hop]) -> Boards | None:
    """Whatever the dice allow. None if a checker is missing, or lands on a point that the opponent has made."""
    board, left = position.copy(), hops.copy()
    while left:
        if not (possible := [hop for hop in left if board[hop[0]] > 0 and board[hop[1]] >= -1]):
            return None
        play_step(board, *possible[0])
        left.remove(possible[0])
    return board


def _legal_move(position: Boards, roll: int, after: Boards | None, text: str) -> int:
    """The error names the rule that is broken."""
    moves, legal = moves_and_afterstates(position, roll)
    if after is not None and len(found := moves[(legal == after).all(axis=1)]):
        return int(found[0])
    if not text:
        raise InputError("a move was possible")
    return read_move(position, roll, text.replace("*", ""))  # a hit on the way may be unwritten


def _board_after(position: Boards, fields: str, is_movers_view: bool) -> Boards | None:
    """From one side's list of a bar, the 24 points and its own bar. None if no play of the mover leads there."""
    counts, checkers = [int(field) for field in fields.split(";")[:-1]], int(position.clip(min=0).sum())
    own = [*(max(count, 0) for count in counts[1:-1]), abs(counts[-1])]
    other = [*(max(-count, 0) for count in counts[-2:0:-1]), abs(counts[0])]
    try:
        after = board_of(own, other, checkers) if is_movers_view else board_of(other, own, checkers)
    except InputError:
        return None
    is_opponent_unmoved = (after[1:BAR].clip(max=0) >= position[1:BAR].clip(max=0)).all()
    return after if is_opponent_unmoved and after[OPPONENT_OFF] == position[OPPONENT_OFF] else None
