"""The web pages of a review: one for each match, and an index of them."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import jinja2

from rlgames.evaluation.positions.review import MISTAKE, Judged, JudgedMatch, MatchReview, player_totals
from rlgames.games.backgammon.formats.svg import Arrows, svg
from rlgames.games.stakes import CENTRED, MINE
from rlgames.reporting.reviews import (
    PAGE,
    RATES,
    headline,
    is_crawford_game,
    player_cells,
    pr_text,
    total_cells,
    worst_mistakes,
)
from rlgames.text import one_line

_GRADES = ((0.12, "blunder"), (0.06, "error"), (MISTAKE, "doubtful"))  # from these losses, as in GNU Backgammon
_PLAYED, _BEST = "#c23b00", "#0060c0"  # which the colour-blind can tell apart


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
        headline=headline(review),
        summary=[player_cells(review, player) for player in review.players],
        worst=[worst_mistakes(match, side) for side in range(2)],
        mistakes=mistakes,
        curve=" ".join(f"{x},{y}" for x, y in places.values()),
        game_starts=sorted(starts.values())[1:],
    )


def index_page(reviews: Sequence[MatchReview], method: str, left_out: LeftOut, still_to_do: int) -> str:
    totals = [total_cells(player) for player in player_totals(reviews)]
    shown = {"reviews": reviews, "totals": totals, "still_to_do": still_to_do, "pr_text": pr_text}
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
    if is_crawford_game(stakes):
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
