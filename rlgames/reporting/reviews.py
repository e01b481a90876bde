"""Reviews of people's matches: as records, in the terminal, and as a web page for each match with an index of them."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import jinja2

from rlgames.evaluation.positions.review import (
    MISTAKE,
    ErrorRates,
    Judged,
    JudgedMatch,
    MatchReview,
    Mistake,
    PlayerReview,
    PlayerTotal,
    player_totals,
)
from rlgames.games.backgammon.dice import DICE
from rlgames.games.backgammon.formats.identifiers import xgid_with_stakes
from rlgames.games.backgammon.formats.svg import Arrows, svg
from rlgames.games.records import PlayedMatch
from rlgames.games.stakes import CENTRED, MINE, Stakes
from rlgames.reporting.terminal import Terminal
from rlgames.text import one_line

PAGE = "review.html"
MOST_SHOWN = 20  # players, in the terminal and in a figure
RATES = "An error rate is the equity lost in each decision, in thousandths, and PR is half of it. Lower is better."
_WORST = 3  # of each player's mistakes, in a summary
_GRADES = ((0.12, "blunder"), (0.06, "error"), (MISTAKE, "doubtful"))  # from these losses, as in GNU Backgammon
_PLAYED, _BEST = "#c23b00", "#0060c0"  # which the colour-blind can tell apart


def match_review(match: JudgedMatch, file: str, page: str, same_as: str | None) -> MatchReview:
    played = match.played
    facts = len(played.games), played.rolls, played.score, played.length, played.notes, played.comments
    return MatchReview(file, page, *facts, same_as, match.players, [_mistake(played, each) for each in match.mistakes])


def _mistake(match: PlayedMatch, judged: Judged) -> Mistake:
    turn, stakes, roll = judged.turn, judged.stakes, judged.turn.event if judged.kind == "move" else None
    position = xgid_with_stakes(turn.state, stakes._replace(crawford=_is_crawford_game(stakes)), roll, match.length)
    if stakes.crawford and not _is_crawford_game(stakes):  # an XGID's last field is the cube's limit
        position = f"{position.rpartition(':')[0]}:{stakes.cube.bit_length() - 1}"
    return Mistake(
        player=match.names[judged.side],
        game=judged.game,
        line=turn.line,
        kind=judged.kind,
        dice=None if roll is None else "{}-{}".format(*DICE[roll]),
        played=judged.played.name,
        best=judged.alternatives[0].name,
        loss=judged.loss,
        position=position,
    )


def _is_crawford_game(stakes: Stakes) -> bool:
    """Whether it is. `stakes.crawford` alone does not tell, as it also stands for a cube that is at a file's limit."""
    fewer, more = sorted((stakes.away, stakes.opponent_away))
    return stakes.crawford and stakes.cube == 1 and fewer == 1 < more


def _kind_of(match: MatchReview) -> str:
    article = "an" if match.length in (8, 11, 18) else "a"
    return f"{article} {match.length}-point match" if match.length else "a money session"


def _headline(match: MatchReview) -> str:
    games = f"{match.games:,} game{'s' * (match.games != 1)} and {match.rolls:,} roll{'s' * (match.rolls != 1)}"
    return f"{_kind_of(match)}, with {games}. The score is {match.score[0]}-{match.score[1]}."


def _pr_text(player: ErrorRates) -> str:
    return "none" if player.pr is None else f"{player.pr:.1f}"


def _rate_cells(player: ErrorRates) -> dict[str, str]:
    def rate(value: float | None, decisions: int) -> str:
        return f"{value:.1f} in {decisions:,}" if decisions else "none"

    return {
        "PR": _pr_text(player),
        "error rate": rate(player.error_rate, player.moves + player.cube_decisions),
        "for moves": rate(player.move_error_rate, player.moves),
        "for the cube": rate(player.cube_error_rate, player.cube_decisions),
    }


def _player_cells(match: MatchReview, player: PlayerReview) -> dict[str, str]:
    luck = f"{player.luck:+z.1%} of the match" if match.length else f"{player.luck:+z.2f} points"
    return {"player": player.name, **_rate_cells(player), "luck": luck}


def _total_cells(player: PlayerTotal) -> dict[str, str]:
    return {"player": player.name, "matches": f"{player.matches:,}", **_rate_cells(player)}


def _worst_mistakes(match: JudgedMatch, side: int) -> list[int]:
    """The places of one side's worst mistakes among those of the match."""
    own = [number for number, each in enumerate(match.mistakes) if each.side == side]
    return sorted(own, key=lambda number: -match.mistakes[number].loss)[:_WORST]


def show_in_full(terminal: Terminal, review: MatchReview, match: JudgedMatch) -> None:
    terminal.say(f"\n{one_line(review.file)}: {_headline(review)}")
    terminal.lines([_player_cells(review, each) for each in review.players])
    lines = [
        {
            "worst mistakes": each.player,
            **({"line": str(each.line)} if match.played.has_lines else {"game, move": f"{each.game}, {each.line}"}),
            "played": " ".join(filter(None, (each.dice, each.played))),
            "best": each.best,
            "loss": f"{each.loss:.3f}",
        }
        for side in range(2)
        for each in (review.mistakes[number] for number in _worst_mistakes(match, side))
    ]
    if lines:
        terminal.lines(lines)
    for note in review.notes:
        terminal.say(one_line(note))


def show_in_brief(terminal: Terminal, review: MatchReview) -> None:
    players = " against ".join(f"{each.name} (PR {_pr_text(each)})" for each in review.players)
    terminal.say(one_line(f"{review.file}: {players}, {review.score[0]}-{review.score[1]} in {_kind_of(review)}."))
    for note in review.notes:
        terminal.say(one_line(f"  {note}"))


def show_totals(terminal: Terminal, players: Sequence[PlayerTotal]) -> None:
    others = f" The index has {len(players) - MOST_SHOWN:,} more players." * (len(players) > MOST_SHOWN)
    terminal.say(f"\nTotals over all the matches.{others}")
    terminal.lines([_total_cells(each) for each in players[:MOST_SHOWN]])


class LeftOut(NamedTuple):
    """The files that are not reviewed, each with the reason."""

    failures: dict[str, str]
    passed_over: dict[str, str]  # those in a folder that hold no match


def match_page(review: MatchReview, match: JudgedMatch, method: str, left_out: LeftOut) -> str:
    """A match's page as HTML. It lists what was `left_out` only if it stands in place of the index."""
    last = max(len(match.moments) - 1, 1)
    places = {  # on the chart, in percentages of its width and height
        (moment.game, moment.turn): (round(100 * number / last, 2), round(100 * (1 - moment.chance), 2))
        for number, moment in enumerate(match.moments)
    }
    starts = {game: x for (game, _), (x, _) in reversed(places.items())}
    mistakes = [
        vars(mistake) | _drawn(match, judged) | {"place": places.get((judged.game, judged.turn.number))}
        for mistake, judged in zip(review.mistakes, match.mistakes, strict=True)
    ]
    return _render(
        "review_match.html",
        method=method,
        left_out=left_out if review.page == PAGE else None,
        index=None if review.page == PAGE else f"../{PAGE}",
        review=review,
        names=match.played.names,
        unit="line" if match.played.has_lines else "move",
        headline=_headline(review),
        summary=[_player_cells(review, player) for player in review.players],
        worst=[_worst_mistakes(match, side) for side in range(2)],
        mistakes=mistakes,
        curve=" ".join(f"{x},{y}" for x, y in places.values()),
        game_starts=sorted(starts.values())[1:],
    )


def index_page(reviews: Sequence[MatchReview], method: str, left_out: LeftOut, still_to_do: int) -> str:
    totals = [_total_cells(player) for player in player_totals(reviews)]
    shown = {"reviews": reviews, "totals": totals, "still_to_do": still_to_do, "pr_text": _pr_text}
    return _render("review_index.html", method=method, left_out=left_out, **shown)


def _render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(rates=RATES, played=_PLAYED, best=_BEST, **values)


@cache
def _templates() -> jinja2.Environment:
    """Every text that they show has its markup and its control characters escaped."""

    def as_text(value: object) -> object:
        return one_line(value).encode(errors="backslashreplace").decode() if type(value) is str else value

    loader = jinja2.PackageLoader("rlgames.reporting", "")
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, finalize=as_text
    )


def _drawn(match: JudgedMatch, mistake: Judged) -> dict[str, Any]:
    moves = ((mistake.played.move, _PLAYED, True), (mistake.alternatives[0].move, _BEST, False))
    arrows = [Arrows(move, colour, is_dashed) for move, colour, is_dashed in moves if move is not None]
    stakes, on_roll = mistake.stakes, mistake.turn.side
    owner = "centred" if stakes.owner == CENTRED else f"owned by {'White' if stakes.owner == MINE else 'Black'}"
    facts = [f"White needs {stakes.away}, and Black {stakes.opponent_away}."] * bool(stakes.away)
    if _is_crawford_game(stakes):
        facts.append("It is the Crawford game.")
    elif stakes.crawford:
        facts.append("There is no cube." if stakes.cube == 1 else f"The cube is on {stakes.cube}, its limit.")
    else:
        facts.append(f"The cube is on {stakes.cube}, {owner}.")
    return {
        "grade": next(name for least, name in _GRADES if mistake.loss >= least),
        "side": mistake.side,
        "board": svg(mistake.turn.state, arrows),
        "white": match.played.names[on_roll],
        "black": match.played.names[1 - on_roll],
        "facts": " ".join(facts),
        "alternatives": mistake.alternatives,
    }
