"""Play through the games of a match file, under the rules that it states or shows."""

import re
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from rlgames.errors import InputError
from rlgames.games.backgammon.formats.game_replay import GameReplay
from rlgames.games.backgammon.formats.pasted import excerpt
from rlgames.games.backgammon.formats.scoring import BACKGAMMON, game_points, stated_result
from rlgames.games.backgammon.formats.transcript import DOUBLE, GameTranscript, Transcript
from rlgames.games.backgammon.game import Backgammon
from rlgames.games.records import PlayedGame, PlayedMatch
from rlgames.games.stakes import CUBE_LIMIT, LONGEST_MATCH, Stakes

_GALAXY_MONEY = 16  # the length that Backgammon Galaxy gives a game for money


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
        points, on_points = game_points(each, played.result, played.stakes, jacoby is not None and not rules.length)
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
    if variation[:4] != game.name[:4] or (
        variation.startswith("hyper") and int(checkers[0] if checkers else 3) != game.checkers
    ):
        raise InputError(f"its variation is {excerpt(written.tags['variation'])}, and the key game is {game.name}")


def _cube_limit(written: Transcript) -> int:
    """A file with a double in it was played with the cube, whatever it says."""
    stated = int(text) if re.fullmatch("[0-9]{1,9}", text := written.tag("cubelimit")) else 0
    is_refuted = stated == 1 and any(game.has(DOUBLE) for game in written.games)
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
    stated = stated_result(written.games[0])
    return written.games[0].scores == (0, 0) and not (stated and stated.ends_match)


def _counts_undoubled_gammons(written: Transcript, game: Backgammon) -> bool:
    """By the file's own points. A gammon that was played out says more than a resignation, which can be for any sum."""
    undoubled = [(each, stated_result(each)) for each in written.games if not each.has(DOUBLE)]
    stated = [(each, 1 < result.points <= BACKGAMMON) for each, result in undoubled if result and result.points]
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
    is_crawford = has_crawford_rule and min(away) == 1 < max(away) and not is_past and not game.has(DOUBLE)
    return Stakes(away=away[0], opponent_away=away[1], crawford=is_crawford)
