"""What a game of a match file scored, by its moves and by its own word. Wherever the two differ, there is a note."""

import re
from typing import NamedTuple

import numpy as np

from rlgames.games.backgammon.formats.transcript import DOUBLE, LOSS, RESIGNATION, WIN, Action, GameTranscript
from rlgames.games.stakes import Stakes, counted

BACKGAMMON = 3  # points


class Stated(NamedTuple):
    """A game's result, as its file gives it."""

    action: Action
    winner: int
    points: int | None
    ends_match: bool
    is_contradictory: bool  # one player is said both to win and to lose


def stated_result(game: GameTranscript) -> Stated | None:
    """A resignation that anything but a result follows was refused, or is answered by the `Wins` after it."""
    win = next((each for each in reversed(game.actions) if each.kind == WIN), None)
    ending = game.actions[-2:] if win else game.actions[-1:]
    loss = next((each for each in ending if each.kind in (LOSS, RESIGNATION)), None)
    if not (action := win or loss):
        return None
    winner = 1 - loss.side if loss and (not win or loss.kind == RESIGNATION) else action.side
    numbers = [int(found[0]) for each in (win, loss) if each and (found := re.match(r"\d{1,9}", each.text))]
    is_contradictory = bool(win and loss and win.side == loss.side)
    if game.gains == (1 - winner, winner) and not game.has(DOUBLE):
        numbers = [1]  # GNU Backgammon writes that a gammon wins 2 points also where the Jacoby rule scores it as 1
    return Stated(action, winner, next(iter(numbers), None), "match" in action.text.lower(), is_contradictory)


def game_points(game: GameTranscript, result: int | None, stakes: Stakes, is_rule_given: bool) -> tuple[int, list[str]]:
    """The points for side 0, and any notes.

    `result` is for side 0 and each unit of the cube, if the rules ended the game, and `stakes` are those at its end.
    If `is_rule_given`, the user has said whether gammons count.
    """
    stated = stated_result(game)
    if result is not None:
        points = int(counted(np.array([result]), stakes.rows())[0]) * stakes.cube
        if stated is None:
            return points, []
        points, causes = _played_out(game, points, stated, stakes, is_rule_given and abs(result) > 1)
    elif stated is None:
        return 0, [game.note("this game is unfinished")]
    else:
        points, causes = _resigned(game, stated, stakes)
    if stated.ends_match and abs(points) < _needed(stakes, points < 0):
        causes.append(f"the file says that this wins the match, but {game.names[points < 0]} needs more points")
    return points, [game.note(cause, stated.action) for cause in causes]


def _needed(stakes: Stakes, side: int) -> int:
    """0 for money."""
    return stakes.opponent_away if side else stakes.away


def _in_words(points: int) -> str:
    return f"{abs(points):,} point{'s' * (abs(points) != 1)}"


def _played_out(
    game: GameTranscript, points: int, stated: Stated, stakes: Stakes, follows_user: bool
) -> tuple[int, list[str]]:
    """A game that ended with a pass or a last checker. Some files cap a win at what the match needed."""
    winner = int(points < 0)
    if stated.winner != winner:
        by_file, by_moves = game.names[stated.winner], game.names[winner]
        return points, [f"the file gives this game to {by_file}, but by its moves {by_moves} wins, which counts"]
    if stated.points is None or stated.points == abs(points):
        return points, []
    if 0 < _needed(stakes, winner) <= stated.points < abs(points):
        return points, []
    cause = f"the file gives {_in_words(stated.points)}, where the moves and the rules give {abs(points):,}"
    if follows_user or not 0 < stated.points <= BACKGAMMON * stakes.cube:
        return points, [f"{cause}. It counts as {_in_words(points)}"]
    return (1 - 2 * winner) * stated.points, [f"{cause}. It counts as the file says"]


def _resigned(game: GameTranscript, stated: Stated, stakes: Stakes) -> tuple[int, list[str]]:
    """A game whose result only the file knows."""
    cube, needed, causes = stakes.cube, _needed(stakes, stated.winner), list[str]()
    points = cube if stated.points is None else stated.points
    if stated.is_contradictory:
        causes.append(
            f"the file has {game.names[stated.action.side]} both win and lose. "
            f"The game counts for {game.names[stated.winner]}"
        )
    if not 0 < points <= BACKGAMMON * cube:
        if not needed or points != needed:  # or else the whole match was given up
            gives_match = stated.ends_match and needed > 0
            counts_as = "the whole match" if gives_match else "a single game"
            causes.append(f"no game on a cube of {cube} is worth {_in_words(points)}. It counts as {counts_as}")
            points = max(needed * gives_match, cube)
    elif points == needed:  # capped
        points = -(-points // cube) * cube
    elif points % cube:
        causes.append(f"no game on a cube of {cube} is worth {_in_words(points)}. It counts as the file says")
    return (1 - 2 * stated.winner) * points, causes
