"""A tournament as tables, files and a figure."""

import math
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING

from rlgames.evaluation.series.settings import TournamentSettings
from rlgames.evaluation.series.tournament import TournamentResult
from rlgames.folders import write_atomically
from rlgames.players import Network
from rlgames.players.loaded import LoadedPlayers
from rlgames.reporting import matches
from rlgames.reporting.figures import bar_figure, colour, save_figure
from rlgames.reporting.tables import Table, csv_text, without_empty_columns, write_tables
from rlgames.reporting.terminal import Terminal, count_cell, points
from rlgames.stats import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

RATINGS = "ratings.png"
_SHOWN_PAIRS = 15
_ARROW_ROOM = 0.15  # beyond the outermost finite figure, as a share of their range


def report_tournament(
    terminal: Terminal, folder: Path, result: TournamentResult, settings: TournamentSettings, loaded: LoadedPlayers
) -> None:
    tables = [_ratings_table(result), _cross_table(result), _pairs_table(result)]
    notes = _notes(result, settings, loaded)
    write_tables(folder, tables, notes)
    write_atomically(folder / "ratings.csv", csv_text([rating.to_dict() for rating in result.ratings]))
    write_atomically(folder / "pairs.csv", csv_text([pair.to_dict() for pair in result.pairs]))
    save_figure(ratings_figure(result), folder / RATINGS)
    for table in tables if len(result.pairs) <= _SHOWN_PAIRS else tables[:-1]:
        terminal.lines(table, keys=2)
    terminal.say("\n".join(notes))


def ratings_figure(result: TournamentResult) -> "Figure":
    """An open interval runs to the edge, and ends in an arrow."""
    labels, elos = zip(*((rating.label, rating.elo) for rating in result.ratings), strict=True)
    finite = [value for elo in elos for value in astuple(elo) if math.isfinite(value)]
    room = _ARROW_ROOM * (max(finite) - min(finite))
    left, right = min(finite) - room, max(finite) + room
    drawn = [Estimate(elo.mean, max(elo.low, left), min(elo.high, right)) for elo in elos]
    figure = bar_figure("Ratings", "rating (Elo points), with 95% interval", labels, drawn)
    for place, elo in enumerate(elos):
        for end, edge, arrow in ((elo.low, left, "<"), (elo.high, right, ">")):
            if math.isinf(end):
                figure.axes[0].plot(edge, place, marker=arrow, color=colour(0))
    return figure


def _ratings_table(result: TournamentResult) -> Table:
    lines = [
        {
            "rank": str(rank),
            "player": rating.label,
            "Elo": points(rating.elo, 0),
            "score": f"{rating.score:.1%}",
            "weights": rating.network.weights if rating.network else "",
        }
        for rank, rating in enumerate(result.ratings, 1)
    ]
    return without_empty_columns(lines)


def _cross_table(result: TournamentResult) -> Table:
    first = result.pairs[0].result
    level = 0.5 if first.matches else 0.0
    leads = {(pair.a, pair.b): pair.result.strength.mean - level for pair in result.pairs}
    leads |= {(b, a): -lead for (a, b), lead in leads.items()}
    style = ".1%" if first.matches else "+z.3f"
    labels = [rating.label for rating in result.ratings]
    cells = {pair: format(level + lead, style) for pair, lead in leads.items()}
    return [
        {"rank": str(rank), f"{first.measure} of": a}
        | {f"against {other}": cells.get((a, b), "") for other, b in enumerate(labels, 1)}
        for rank, a in enumerate(labels, 1)
    ]


def _pairs_table(result: TournamentResult) -> Table:
    has_draws = any(pair.result.draw_rate.mean for pair in result.pairs)
    lines = [
        {"player": pair.a, "opponent": pair.b}
        | matches.strength_cells(pair.result)
        | matches.outcome_cells(pair.result, has_draws)
        | {"games cut off": count_cell(pair.result.cut_off)}
        for pair in result.pairs
    ]
    return without_empty_columns(lines)


def _notes(result: TournamentResult, settings: TournamentSettings, loaded: LoadedPlayers) -> list[str]:
    zero = "The mean rating" if settings.anchor is None else f"The rating of {settings.anchor}"
    counted = "wins, whatever the cube" if settings.cube else "wins, and a draw as half"
    counted = "matches won" if settings.match_length else counted
    notes = [
        f"{matches.count_text(result.pairs[0].result)} a pairing{', on the same dice' * loaded.game.has_dice}. "
        "Brackets hold 95% intervals; ppg is points per game.",
        *matches.stakes_notes(settings, loaded, (pair.result for pair in result.pairs)),
        f"Ratings and scores count {counted}. {zero} is 0.",
    ]
    if settings.luck:
        notes += ["The cross table is luck-adjusted.", *matches.network_notes(matches.shared_roles(settings, loaded))]
    if not all(rating.elo.is_bounded for rating in result.ratings):
        advice = " Resume with anchor=PLAYER to bound those on that player's side of the gap."
        may_anchor = settings.anchor is None and len(result.ratings) > 2
        notes.append(
            "Some players won every game against all those below them. Nothing bounds such a gap, so intervals are "
            f"open, and one imagined draw keeps the ratings finite.{advice * may_anchor}"
        )
    notes += [
        f"{label}: {player.label}."
        for label, player in settings.labelled.items()
        if not isinstance(player, Network) and label != player.label
    ]
    notes += matches.variety_notes([pair.result for pair in result.pairs])
    return notes + [matches.turn_limit_note(loaded)] * any(pair.result.cut_off for pair in result.pairs)
