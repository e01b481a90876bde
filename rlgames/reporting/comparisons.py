"""A comparison as tables, files and a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rlgames.evaluation.differences import CompareResult, Difference, Row
from rlgames.folders import write_atomically
from rlgames.players import Player
from rlgames.reporting.events import EventLog
from rlgames.reporting.files import csv_text, escaped, markdown, new_figure, png
from rlgames.reporting.terminal import Terminal, percent, points


def report_comparison(
    terminal: Terminal, folder: Path, result: CompareResult, opponent: str, stand_ins: Sequence[Player]
) -> None:
    tables = [_rows_table(result.rows), *([_differences_table(result.differences)] if result.differences else [])]
    notes = [f"Against {opponent}, {result.rows[0].result.games:,} games a row. Brackets hold 95% intervals."]
    if stand_ins:
        player, other = (each.label for each in stand_ins)
        notes.append(f"By decisions is a first-order estimate, from games of {player} against {other}.")
    for table in tables:
        terminal.table(list(table[0]), [list(line.values()) for line in table])
    terminal.say("\n".join(notes))

    write_atomically(folder / "table.md", "\n\n".join([*map(markdown, tables), *map(escaped, notes)]) + "\n")
    write_atomically(folder / "rows.csv", csv_text([row.to_dict() for row in result.rows]))
    write_atomically(folder / "differences.csv", csv_text([each.to_dict() for each in result.differences]))
    write_atomically(folder / "strength.png", _plot(result.rows, opponent))
    with EventLog(folder) as log:
        for row in result.rows:
            log.match(row.result.games, f"compare/{row.label}", row.result)


def _without_empty_columns(table: list[dict[str, str]]) -> list[dict[str, str]]:
    kept = [heading for heading in table[0] if any(line[heading] for line in table)]
    return [{heading: line[heading] for heading in kept} for line in table]


def _rows_table(rows: Sequence[Row]) -> list[dict[str, str]]:
    has_draws = any(row.result.draw_rate.mean for row in rows)

    def line(row: Row) -> dict[str, str]:
        result, moves = row.result, row.result.decisions.player
        return {
            "player": row.label,
            "wins": percent(result.win_rate),
            "draws": percent(result.draw_rate) if has_draws else "",
            "ppg": points(result.ppg),
            "luck-adjusted wins": percent(result.adjusted.win_rate) if result.adjusted else "",
            "luck-adjusted ppg": points(result.adjusted.ppg) if result.adjusted else "",
            "leaves a move": f"{result.leaves.player / moves:,.0f}" if result.leaves.player else "",
            "CPU ms a move": _rounded(1000 * result.cpu_seconds.player / moves),
            "CPU s per 100 games": _rounded(_cpu_per_100_games(row)),
        }

    return _without_empty_columns([line(row) for row in rows])


def _differences_table(differences: Sequence[Difference]) -> list[dict[str, str]]:
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for each in differences:
        line = lines.setdefault((each.a, each.b), {"difference in ppg": f"{each.a} − {each.b}"})
        line[f"by {each.method}"] = points(each.ppg)
        if each.adjusted:
            line["luck-adjusted"] = points(each.adjusted)
        ahead = (each.adjusted or each.ppg).mean > 0
        line[f"{each.method} say"] = "within noise" if each.within_noise else "better" if ahead else "worse"
        if each.contradicts_games:
            line["decisions say"] = "unreliable: the games disagree"
    return list(lines.values())


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _cpu_per_100_games(row: Row) -> float:
    return 100 * row.result.cpu_seconds.player / row.result.games


def _plot(rows: Sequence[Row], opponent: str) -> bytes:
    figure = new_figure(8, 4.5)
    axes = figure.subplots()
    marks: list[Any] = []
    for number, row in enumerate(rows):
        ppg = (row.result.adjusted or row.result).ppg
        errors = [[ppg.mean - ppg.low], [ppg.high - ppg.mean]]
        marks.append(axes.errorbar(_cpu_per_100_games(row), ppg.mean, errors, fmt="os^D"[number // 10 % 4], capsize=3))
    axes.set(xscale="log", xlabel="CPU seconds per 100 games")
    axes.set_ylabel(f"{'luck-adjusted ' * bool(rows[0].result.adjusted)}points per game, with 95% interval")
    axes.grid(alpha=0.3)
    return png(figure, f"Against {opponent}", marks, [row.label for row in rows], "outside right center")
