"""A comparison as tables, files and a plot."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rlgames.evaluation.differences import CompareResult, Difference, Row, Sample
from rlgames.evaluation.settings import CompareSettings
from rlgames.folders import write_atomically
from rlgames.players.arena import Arena
from rlgames.reporting.events import EventLog
from rlgames.reporting.files import csv_text, escaped, markdown, new_figure, png
from rlgames.reporting.matches import network_notes, shared_roles, turn_limit_note, variety_notes
from rlgames.reporting.terminal import Terminal, percent, points

_UNTIMED = "too short to time"  # the CPU clock did not move


class ComparisonReport:
    def __init__(self, result: CompareResult, settings: CompareSettings, arena: Arena) -> None:
        self._result, self._roles = result, shared_roles(settings, arena)
        self._tables = [_rows_table(result.rows)]
        if result.differences:
            self._tables.append(_differences_table(result.differences))
        self._notes = [
            f"Against {settings.opponent.label}, {settings.games:,} games a row. Brackets hold 95% intervals.",
            *(f"{label}: {player.label}." for label, player in (settings.players or {}).items()),
            *network_notes(self._roles),
            *variety_notes(settings.rows().values(), settings, arena),
        ]
        cut_off = sum(row.result.cut_off for row in result.rows)
        if sample := next((each.sample for each in result.differences if each.sample), None):
            self._notes += _sample_notes(sample)
            cut_off += sample.cut_off + sample.trials_cut_off
        if cut_off:
            self._notes.append(turn_limit_note(arena))

    def write(self, folder: Path) -> None:
        rows, differences = self._result.rows, self._result.differences
        text = "\n\n".join([*map(markdown, self._tables), *map(escaped, self._notes)])
        shared = {role: asdict(each) for role, each in self._roles.items()}  # a csv file has no place for notes
        write_atomically(folder / "table.md", text + "\n")
        write_atomically(folder / "rows.csv", csv_text([row.to_dict() | shared for row in rows]))
        networks = {row.label: row.network and asdict(row.network) for row in rows}
        lines = [
            each.to_dict() | {"a_network": networks[each.a], "b_network": networks[each.b]} | shared
            for each in differences
        ]
        write_atomically(folder / "differences.csv", csv_text(lines))
        write_atomically(folder / "strength.png", _plot(rows, self._roles["opponent"].label))
        with EventLog(folder) as log:
            for row in rows:
                log.match(row.result.games, f"compare/{row.label}", row.result)

    def show(self, terminal: Terminal) -> None:
        for table in self._tables:
            terminal.table(list(table[0]), [list(line.values()) for line in table])
        terminal.say("\n".join(self._notes))


def _sample_notes(sample: Sample) -> list[str]:
    notes = [
        f"By decisions is a first-order estimate, from games of {sample.player.label} against {sample.opponent.label}: "
        f"{sample.games:,} games, with {sample.trials:,} trial{'s' * (sample.trials > 1)} of each disputed move.",
        *network_notes({"stand-in": sample.player, "opposing stand-in": sample.opponent}),
    ]
    if sample.cut_off or sample.trials_cut_off:
        notes.append(f"{sample.cut_off:,} of those games and {sample.trials_cut_off:,} of the trials were cut off.")
    return notes


def _without_empty_columns(table: list[dict[str, str]]) -> list[dict[str, str]]:
    kept = [heading for heading in table[0] if any(line[heading] for line in table)]
    return [{heading: line[heading] for heading in kept} for line in table]


def _rows_table(rows: Sequence[Row]) -> list[dict[str, str]]:
    has_draws = any(row.result.draw_rate.mean for row in rows)

    def line(row: Row) -> dict[str, str]:
        result, moves = row.result, row.result.decisions.player
        seconds = result.cpu_seconds.player
        return {
            "player": row.label,
            "network": str(row.network or ""),
            "wins": percent(result.win_rate),
            "draws": percent(result.draw_rate) if has_draws else "",
            "ppg": points(result.ppg),
            "luck-adjusted wins": percent(result.adjusted.win_rate) if result.adjusted else "",
            "luck-adjusted ppg": points(result.adjusted.ppg) if result.adjusted else "",
            "leaves a move": f"{result.leaves.player / moves:,.0f}" if result.leaves.player else "",
            "CPU ms a move": _rounded(1000 * seconds / moves) if seconds > 0 else _UNTIMED,
            "CPU s per 100 games": _rounded(_cpu_per_100_games(row)) if seconds > 0 else _UNTIMED,
            "games cut off": _count(result.cut_off),
            "simulations cut off": _count(result.simulations_cut_off.player),
            "opponent's simulations cut off": _count(result.simulations_cut_off.opponent),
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
        line[f"verdict by {each.method}"] = "within noise" if each.within_noise else "better" if ahead else "worse"
        if each.contradicts_games:
            line["verdict by decisions"] = "unreliable: the games disagree"
    return list(lines.values())


def _count(number: float) -> str:
    return f"{number:,}" if number else ""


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
    are_timed = all(row.result.cpu_seconds.player > 0 for row in rows)  # a log axis has no place for 0
    axes.set(xscale="log" if are_timed else "linear", xlabel="CPU seconds per 100 games")
    axes.set_ylabel(f"{'luck-adjusted ' * bool(rows[0].result.adjusted)}points per game, with 95% interval")
    axes.grid(alpha=0.3)
    return png(figure, f"Against {opponent}", marks, [row.label for row in rows], "outside right center")
