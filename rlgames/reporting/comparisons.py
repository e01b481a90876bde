"""A comparison as tables and files."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from pathlib import Path

from rlgames.evaluation.series.comparison import widest_margin
from rlgames.evaluation.series.differences import CompareResult, Difference, Row, SampledGames
from rlgames.evaluation.series.settings import CompareSettings
from rlgames.folders import write_atomically
from rlgames.players.loaded import LoadedPlayers
from rlgames.reporting import matches
from rlgames.reporting.comparison_figures import heat_maps, strength_figure, varying_settings
from rlgames.reporting.event_files import EventLog
from rlgames.reporting.figures import save_figure
from rlgames.reporting.tables import Table, csv_text, escaped, markdown, without_empty_columns, write_tables
from rlgames.reporting.terminal import Terminal, count_cell, points

STRENGTH = "strength.png"
_UNTIMED = "too short to time"  # the CPU clock did not move


class ComparisonReport:
    def __init__(self, result: CompareResult, settings: CompareSettings, loaded: LoadedPlayers) -> None:
        self._result, self._roles = result, matches.shared_roles(settings, loaded)
        self._is_grid = settings.players is None
        self._names = _names(result.rows, self._is_grid)
        frontier = {row.label for row in result.frontier}
        self._tables = [_strength_table(result.rows, frontier, self._names), _cost_table(result.rows, self._names)]
        if result.against_baseline:
            self._tables.append(_baseline_table(result.against_baseline, self._names))
        elif result.differences:
            self._tables.append(_pairs_table(result.differences))
        first = result.rows[0].result
        self._notes = [
            f"Against {settings.opponent.label}, {matches.count_text(first)} a row. "
            "Brackets hold 95% intervals; ppg is points per game.",
            *matches.stakes_notes(settings, loaded, (row.result for row in result.rows)),
            *([matches.width_note(widest_margin(result), settings, first)] if settings.half_width else []),
            f"A row is on the frontier if its {first.measure} by games beats that of every cheaper row, beyond noise.",
            *_baseline_notes(result, settings),
            *_player_notes(result.rows, self._is_grid),
            *matches.network_notes(self._roles),
            *matches.variety_notes([row.result for row in result.rows]),
        ]
        cut_off = sum(row.result.cut_off for row in result.rows)
        if sample := next((each.sample for each in result.differences if each.sample), None):
            self._notes += _sample_notes(sample)
            cut_off += sample.cut_off + sample.trials_cut_off
        if cut_off:
            self._notes.append(matches.turn_limit_note(loaded))

    def write(self, folder: Path) -> None:
        result, opponent = self._result, self._roles["opponent"].label
        write_tables(folder, self._tables, self._notes)
        shared = {role: asdict(each) for role, each in self._roles.items()}  # a csv file has no place for notes
        write_atomically(folder / "rows.csv", csv_text([record | shared for record in result.row_records()]))
        networks = {row.label: row.network and asdict(row.network) for row in result.rows}
        for name, differences in (("differences", result.differences), ("baseline", result.against_baseline)):
            if differences or name == "differences":
                named = ({"a_network": networks[each.a], "b_network": networks[each.b]} for each in differences)
                lines = [each.to_dict() | names | shared for each, names in zip(differences, named, strict=True)]
                write_atomically(folder / f"{name}.csv", csv_text(lines))
        with EventLog(folder) as log:
            log.text("comparison", "\n\n".join([*map(markdown, self._tables), *map(escaped, self._notes)]))
            log.image("strength", save_figure(strength_figure(result, opponent, self._is_grid), folder / STRENGTH))
            if self._is_grid and (figure := heat_maps(result, opponent)):
                log.image("heat_map", save_figure(figure, folder / "heat_map.png"))

    def show(self, terminal: Terminal) -> None:
        naming = next(iter(self._names.values())).keys()
        for table in self._tables:
            terminal.lines(table, keys=max(len(naming & table[0].keys()), 1))
        terminal.say("\n".join(self._notes))


def _names(rows: Sequence[Row], is_grid: bool) -> dict[str, dict[str, str]]:
    """By label, the columns that tell a row from the others: in a grid, each setting that varies."""
    columns = (varying_settings(rows) if is_grid else {}) or {"player": [row.label for row in rows]}
    return {
        row.label: {"row": str(number + 1)} | {heading: values[number] for heading, values in columns.items()}
        for number, row in enumerate(rows)
    }


def _player_notes(rows: Sequence[Row], is_grid: bool) -> list[str]:
    if not is_grid:
        named = (row for row in rows if row.network or row.label != row.player.label)
        return [f"{row.label}: {row.player.label}{f', with {row.network}' if row.network else ''}." for row in named]
    networks = " and ".join(dict.fromkeys(str(row.network) for row in rows))
    notes, varying = [f"The rows play with {networks}."], varying_settings(rows)
    for name in dict.fromkeys(row.player.name for row in rows):
        numbers = [number for number, row in enumerate(rows, 1) if row.player.name == name]
        shared = rows[numbers[0] - 1].player.to_dict()
        keys = (key for key in ("plies", "truncate", "candidates", "trials") if key in shared and key not in varying)
        if words := " ".join(f"{key}={'null' if shared[key] is None else shared[key]}" for key in keys):
            notes.append(f"Every {name} has {words}.")
    return notes


def _baseline_notes(result: CompareResult, settings: CompareSettings) -> list[str]:
    if not result.against_baseline:
        return []
    others, number = len(result.rows) - 1, 1 + [row.label for row in result.rows].index(str(settings.baseline_row))
    notes = [f"The baseline is row {number}, {settings.baseline_row}. differences.csv has every pair, uncorrected."]
    if settings.correction != "none":
        notes.append(f"By Bonferroni's correction, the {others} intervals of a column hold together, at 95%.")
    elif others > 1:
        notes.append(
            f"Any of {others} differences may pass the noise by chance: correction=bonferroni allows for that."
        )
    return notes


def _sample_notes(sample: SampledGames) -> list[str]:
    notes = [
        f"By decisions is a first-order estimate, from games of {sample.player.label} against {sample.opponent.label}: "
        f"{sample.games:,} games, with {sample.trials:,} trial{'s' * (sample.trials > 1)} of each disputed move.",
        *matches.network_notes({"stand-in": sample.player, "opposing stand-in": sample.opponent}),
    ]
    if sample.cut_off or sample.trials_cut_off:
        notes.append(f"{sample.cut_off:,} of those games and {sample.trials_cut_off:,} of the trials were cut off.")
    return notes


def _strength_table(rows: Sequence[Row], frontier: Collection[str], names: dict[str, dict[str, str]]) -> Table:
    has_draws = any(row.result.draw_rate.mean for row in rows)

    def line(row: Row) -> dict[str, str]:
        on_frontier = {"frontier": "yes" if row.label in frontier else ""}
        strength, outcomes = matches.strength_cells(row.result), matches.outcome_cells(row.result, has_draws)
        return names[row.label] | strength | on_frontier | outcomes

    return without_empty_columns([line(row) for row in rows])


def _cost_table(rows: Sequence[Row], names: dict[str, dict[str, str]]) -> Table:
    def line(row: Row) -> dict[str, str]:
        match, moves = row.result, row.result.decisions.player or 1
        seconds = match.cpu_seconds.player
        return names[row.label] | {
            "leaves a move": f"{match.leaves.player / moves:,.0f}" if match.leaves.player else "",
            "CPU ms a move": _rounded(1000 * seconds / moves) if seconds > 0 else _UNTIMED,
            "CPU s per 100 games": _rounded(100 * row.cpu_seconds_a_game) if seconds > 0 else _UNTIMED,
            "games cut off": count_cell(match.cut_off),
            "simulations cut off": count_cell(match.simulations_cut_off.player),
            "opponent's simulations cut off": count_cell(match.simulations_cut_off.opponent),
        }

    return without_empty_columns([line(row) for row in rows])


def _cells(difference: Difference, measure: str) -> dict[str, str]:
    cells = {f"{measure}by {difference.method}": points(difference.match_win_rate or difference.ppg)}
    if difference.adjusted:
        cells[f"{measure}luck-adjusted"] = points(difference.adjusted)
    verdict = "within noise" if difference.within_noise else "better" if difference.sharpest.mean > 0 else "worse"
    if not difference.sharpest.is_bounded:
        verdict = "none"
    if difference.contradicts_games:
        verdict = "unreliable: the games disagree"
    return cells | {f"verdict by {difference.method}": verdict}


def _measure(difference: Difference) -> str:
    return "match win rate" if difference.match_win_rate else "ppg"


def _pairs_table(differences: Sequence[Difference]) -> Table:
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for each in differences:
        line = lines.setdefault((each.a, each.b), {f"difference in {_measure(each)}": f"{each.a} − {each.b}"})
        line |= _cells(each, "")
    return list(lines.values())


def _baseline_table(differences: Sequence[Difference], names: dict[str, dict[str, str]]) -> Table:
    lines: dict[str, dict[str, str]] = {}
    for each in differences:
        line = lines.setdefault(each.a, dict(names[each.a]))
        line |= _cells(each, f"{_measure(each)} − row {names[each.b]['row']}, ")
    return list(lines.values())


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
