"""Play through the games of a match file, under the rules that it states or shows.

Each game is scored by its moves and by the file's own word. Wherever the two differ, there is a note.
"""

import re
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rlgames.errors import InputError
from rlgames.games.backgammon.formats.game_replay import GameReplay
from rlgames.games.backgammon.formats.pasted import excerpt
from rlgames.games.backgammon.formats.transcript import Action, GameTranscript, Kind, Transcript
from rlgames.games.backgammon.game import Backgammon
from rlgames.games.records import PlayedGame, PlayedMatch
from rlgames.games.stakes import CUBE_LIMIT, LONGEST_MATCH, Stakes, counted

_BACKGAMMON = 3  # points
_GALAXY_MONEY = 16  # the length that Backgammon Galaxy gives a game for money


class Stated(NamedTuple):
    """A game's result, as its file gives it."""

    action: Action
    winner: int
    points: int | None
    ends_match: bool
    is_contradictory: bool  # one player is said both to win and to lose


def _stated_result(game: GameTranscript) -> Stated | None:
    """A resignation that anything but a result follows was refused, or is answered by the `Wins` after it."""
    win = next((each for each in reversed(game.actions) if each.kind == Kind.WIN), None)
    ending = game.actions[-2:] if win else game.actions[-1:]
    loss = next((each for each in ending if each.kind in (Kind.LOSS, Kind.RESIGNATION)), None)
    if not (action := win or loss):
        return None
    winner = 1 - loss.side if loss and (not win or loss.kind == Kind.RESIGNATION) else action.side
    numbers = [int(found[0]) for each in (win, loss) if each and (found := re.match(r"\d{1,9}", each.text))]
    is_contradictory = bool(win and loss and win.side == loss.side)
    if game.gains == (1 - winner, winner) and not game.has(Kind.DOUBLE):
        numbers = [1]  # GNU Backgammon writes that a gammon wins 2 points also where the Jacoby rule scores it as 1
    return Stated(action, winner, next(iter(numbers), None), "match" in action.text.lower(), is_contradictory)


def _game_points(
    game: GameTranscript, result: int | None, stakes: Stakes, is_rule_given: bool
) -> tuple[int, list[str]]:
    """The points for side 0, and any notes.

    `result` is for side 0 and each unit of the cube, if the rules ended the game, and `stakes` are those at its end.
    If `is_rule_given`, the user has said whether gammons count.
    """
    stated = _stated_result(game)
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
    if follows_user or not 0 < stated.points <= _BACKGAMMON * stakes.cube:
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
    if not 0 < points <= _BACKGAMMON * cube:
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


class _Rules(NamedTuple):
    length: int  # 0 for money
    jacoby: bool = False
    note: str = ""  # on what was assumed


def replay(written: Transcript, game: Backgammon, jacoby: bool | None = None) -> PlayedMatch:
    """`jacoby` overrules the file."""
    _require_fitting(written, game)
    written = replace(written, games=_with_gains(written))
    cube_limit = _cube_limit(written)
    rules = _rules(written, game, jacoby, has_cube=cube_limit > 1)
    first, notes = written.games[0], [rules.note] * bool(rules.note)
    games, rolls, score = list[PlayedGame](), 0, list(first.scores)
    for each in written.games:
        if list(each.scores) != score:
            notes.append(each.note(f"the games so far make it {score[0]}-{score[1]}. The file's score is used"))
        score = list(each.scores)
        if min(score) < 0 or 0 < rules.length <= max(score):
            raise each.error(f"a game begins at {score[0]}-{score[1]}, when the match is over")
        start = _stakes_at_start(rules, each, games, has_crawford_rule=written.tag("crawford") != "off")
        played = GameReplay(game, each, start, cube_limit)
        points, on_points = _game_points(each, played.result, played.stakes, jacoby is not None and not rules.length)
        score[points < 0] += abs(points)
        games.append(PlayedGame(start._replace(crawford=start.crawford or cube_limit == 1), played.turns, points))
        rolls += played.rolls
        notes += played.notes + on_points
    final = score[0], score[1]
    return PlayedMatch(first.names, rules.length, games, rolls, final, written.comments, notes, first.has_lines)


def _require_fitting(written: Transcript, game: Backgammon) -> None:
    if written.length > LONGEST_MATCH:
        raise InputError(f"it is a match of {written.length} points, and the most is {LONGEST_MATCH}")
    variation = written.tag("variation") or game.name
    checkers = re.search("[1-3]", variation)
    has_other_checkers = variation.startswith("hyper") and int(checkers[0] if checkers else 3) != game.checkers
    if variation[:4] != game.name[:4] or has_other_checkers:
        raise InputError(f"its variation is {excerpt(written.tags['variation'])}, and the key game is {game.name}")


def _cube_limit(written: Transcript) -> int:
    """A file with a double in it was played with the cube, whatever it says."""
    stated = int(text) if re.fullmatch("[0-9]{1,9}", text := written.tag("cubelimit")) else 0
    is_refuted = stated == 1 and any(game.has(Kind.DOUBLE) for game in written.games)
    return stated if stated and not is_refuted else CUBE_LIMIT


def _rules(written: Transcript, game: Backgammon, jacoby: bool | None, has_cube: bool) -> _Rules:
    """Where a file for money names no Jacoby rule, it is on, as by default in GNU Backgammon and on Galaxy."""
    is_galaxy = _seems_galaxy_money(written)
    if written.length and not is_galaxy:
        return _Rules(written.length)
    galaxy = f"Backgammon Galaxy's {_GALAXY_MONEY}-point match of one game"
    if jacoby is None:
        jacoby = {"on": True, "off": False}.get(written.tag("jacoby"), None if has_cube else False)
    if jacoby is not None:
        return _Rules(0, jacoby, f"{galaxy} is read as money play." * is_galaxy)
    if _counts_undoubled_gammons(written, game):
        reading = f"{galaxy} is read as a match" if is_galaxy else "The session is judged without the Jacoby rule"
        return _Rules(written.length, False, f"{reading}, since a gammon counts although the cube was not turned.")
    reading = f"{galaxy} is read as money play" if is_galaxy else "The file names no Jacoby rule, and is judged"
    return _Rules(0, True, f"{reading} with the {'Jacoby ' * is_galaxy}rule. If it was off, give jacoby=false.")


def _seems_galaxy_money(written: Transcript) -> bool:
    if written.length != _GALAXY_MONEY or "galaxy" not in written.tag("site") or len(written.games) > 1:
        return False
    stated = _stated_result(written.games[0])
    return written.games[0].scores == (0, 0) and not (stated and stated.ends_match)


def _counts_undoubled_gammons(written: Transcript, game: Backgammon) -> bool:
    """By the file's own points. A gammon that was played out says more than a resignation, which can be for any sum."""
    undoubled = [(each, _stated_result(each)) for each in written.games if not each.has(Kind.DOUBLE)]
    stated = [(each, 1 < result.points <= _BACKGAMMON) for each, result in undoubled if result and result.points]
    if not any(is_more for _, is_more in stated):
        return False
    results = [(GameReplay(game, each, Stakes()).result, is_more) for each, is_more in stated]
    if gammons := [is_more for result, is_more in results if result and abs(result) > 1]:
        return all(gammons)
    return any(is_more for result, is_more in results if result is None)


def _with_gains(written: Transcript) -> list[GameTranscript]:
    """Its games, all with the columns of the first. In a money session, each but the last knows what it scored."""
    games = [_in_order(each, written.games[0].names) for each in written.games]
    if written.length:
        return games
    scored = [
        replace(game, gains=(later.scores[0] - game.scores[0], later.scores[1] - game.scores[1]))
        for game, later in pairwise(games)
    ]
    return [*scored, games[-1]]


def _in_order(game: GameTranscript, names: tuple[str, str]) -> GameTranscript:
    """With the columns of the first game."""
    if game.names == names or game.names != names[::-1]:
        return game
    actions = [each._replace(side=1 - each.side, set_up=each.set_up.turned) for each in game.actions]
    return replace(game, names=names, scores=game.scores[::-1], actions=actions)


def _stakes_at_start(rules: _Rules, game: GameTranscript, earlier: list[PlayedGame], has_crawford_rule: bool) -> Stakes:
    """For side 0. A game with a double in it is no Crawford game, whatever the score."""
    if not rules.length:
        return Stakes(jacoby=rules.jacoby)
    away = [rules.length - score for score in game.scores]
    was_near = any(min(each.stakes.away, each.stakes.opponent_away) == 1 and each.points for each in earlier)
    is_past = was_near if earlier else game.is_crawford is False  # a file may begin late in its match
    is_crawford = has_crawford_rule and min(away) == 1 < max(away) and not is_past and not game.has(Kind.DOUBLE)
    return Stakes(away=away[0], opponent_away=away[1], crawford=is_crawford)
