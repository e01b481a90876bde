"""A comparison as tables and files."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from rlgames.evaluation.matches.results import MatchResult
from rlgames.evaluation.resolve import keys_beside_grid, rollout_with
from rlgames.evaluation.series.comparison import widest_margin
from rlgames.evaluation.series.differences import CompareResult, Difference, Row, SampledGames
from rlgames.evaluation.series.settings import CompareSettings
from rlgames.folders import write_atomically
from rlgames.players import Rollout
from rlgames.players.loaded import LoadedPlayers
from rlgames.reporting import matches
from rlgames.reporting.comparison_figures import candidates_figure, heat_maps, strength_figure, varying_settings
from rlgames.reporting.event_files import EventLog
from rlgames.reporting.figures import save_figure
from rlgames.reporting.positions import PR_MEANING
from rlgames.reporting.tables import Table, csv_text, escaped, markdown, without_empty_columns, write_tables
from rlgames.reporting.terminal import Terminal, count_cell, points, pr_text

STRENGTH = "strength.png"
_GRADING_COST, _PLAYING_COST = "CPU ms, benchmark", "CPU ms a move"
_UNTIMED = "too short to time"  # the CPU clock did not move


class ComparisonReport:
    def __init__(self, result: CompareResult, settings: CompareSettings, loaded: LoadedPlayers) -> None:
        self._result, self._roles = result, matches.shared_roles(settings, loaded)
        self._is_grid = settings.players is None
        is_short = 0 < settings.games < CompareSettings.games and not settings.half_width
        self._is_brief = is_short and result.ranked_by == "benchmark" and bool(result.against_baseline)
        self._names = _names(result.rows, self._is_grid)
        self._tables = [_strength_table(result, self._names), _cost_table(result.rows, self._names)]
        if shown := sorted(result.shown_differences, key=lambda each: each.method != result.ranked_by):
            self._tables.append(_baseline_table(shown, self._names) if result.against_baseline else _pairs_table(shown))
        played = [row.result for row in result.rows if row.result]
        ranking = "PR" if result.ranked_by == "benchmark" else f"{played[0].measure} by games"
        self._notes = [
            *_benchmark_notes(result),
            *_match_notes(result, played, settings, loaded),
            f"A row is on the frontier if its {ranking} beats that of every cheaper row, beyond noise.",
            *_baseline_notes(result, settings),
            *_player_notes(result.rows, self._is_grid),
            *(matches.network_notes(self._roles) + matches.variety_notes(played) if played else []),
        ]
        cut_off = sum(each.cut_off for each in played)
        if sample := next((each.sample for each in result.differences if each.sample), None):
            self._notes += _sample_notes(sample)
            cut_off += sample.cut_off + sample.trials_cut_off
        if cut_off:
            self._notes.append(matches.turn_limit_note(loaded))
        if len(result.rows) > 1:
            more = "decisions" if result.ranked_by == "benchmark" else "games"
            if not result.clear_leads(result.ranked_by):
                self._notes.append(f"No two rows differ beyond noise. More {more} may tell them apart.")
            self._notes.append(_conclusion(result))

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
            if self._is_grid and (figure := candidates_figure(result, opponent)):
                log.image("candidates", save_figure(figure, folder / "candidates.png"))

    def show(self, terminal: Terminal) -> None:
        naming = next(iter(self._names.values())).keys()
        for table in self._brief_tables() if self._is_brief else self._tables:
            terminal.lines(table, keys=max(len(naming & table[0].keys()), 1))
        elsewhere = ["table.md also has the differences by games, and more on their cost."] * self._is_brief
        terminal.say("\n".join(elsewhere + self._notes))

    def _brief_tables(self) -> list[Table]:
        """The benchmark's figures, the differences that are not by games, and then the games."""
        strengths, costs, _ = self._tables
        graded, played = [], []
        for names, strength, cost in zip(self._names.values(), strengths, costs, strict=True):
            graded.append(
                names
                | {key: (strength | cost)[key] for key in ("PR", "frontier", _GRADING_COST) if key in strength | cost}
            )
            cells = strength | {"CPU ms": cost[_PLAYING_COST]} | {key: cost[key] for key in cost if "cut off" in key}
            played.append(names | {key: cell for key, cell in cells.items() if key not in graded[-1]})
        sharp = [each for each in self._result.against_baseline if each.method != "games"]
        return [graded, _baseline_table(sharp, self._names), played]


def _names(rows: Sequence[Row], is_grid: bool) -> dict[str, dict[str, str]]:
    """By label, the columns that tell a row from the others: in a grid, each setting that varies."""
    columns = (varying_settings(rows) if is_grid else {}) or {"player": [row.label for row in rows]}
    return {
        row.label: {"row": str(number + 1)} | {heading: values[number] for heading, values in columns.items()}
        for number, row in enumerate(rows)
    }


def _benchmark_notes(result: CompareResult) -> list[str]:
    if not (use := result.benchmark):
        return []
    part = "all" if use.decisions == use.decisions_in_file else f"{use.decisions:,} of the"
    notes = [
        f"Graded on {part} {use.decisions_in_file:,} decisions of {use.file}. Brackets hold 95% intervals.",
        PR_MEANING,
    ]
    if (timed := min(row.benchmark_cost.decisions for row in result.rows if row.benchmark_cost)) < use.decisions:
        notes.append(f"Rollouts shared their work there. Each was timed alone, on the same {timed:,} decisions.")
    if result.ranked_by != "benchmark":
        notes.append("The benchmark is cubeless, so games rank the rows.")
    return notes


def _match_notes(
    result: CompareResult, played: Sequence[MatchResult], settings: CompareSettings, loaded: LoadedPlayers
) -> list[str]:
    if not played:
        return []
    terms = (
        "Here ppg is points per game." if result.benchmark else "Brackets hold 95% intervals; ppg is points per game."
    )
    return [
        f"Against {settings.opponent.label}, {matches.count_text(played[0])} a row. {terms}",
        *matches.stakes_notes(settings, loaded, played),
        *([matches.width_note(widest_margin(result), settings, played[0])] if settings.half_width else []),
    ]


def _conclusion(result: CompareResult) -> str:
    """Names the cheapest row that is not measurably worse than the best, and says by how much it may be worse."""
    good, best, costs = result.cheapest_good, result.best, result.costs
    ours, theirs = (f"row {result.rows.index(row) + 1} ({row.label})" for row in (good, best))
    if not all(gap.is_bounded for gap in result.against_best().values()):
        return f"The best mean is that of {theirs}. Some differences from it have no interval, and so no verdict."
    if good is best:
        return f"The cheapest row that is not measurably worse than the best is the best itself: {ours}."
    measure = good.result.measure if good.result and result.ranked_by == "games" else "PR"
    share = (
        f", for {_rounded(100 * costs[good.label] / costs[best.label])}% of the CPU time" if costs[good.label] else ""
    )
    return (
        f"The cheapest row that is not measurably worse than the best is {ours}. Beside the best, {theirs}, "
        f"its {measure} differs by {points(result.against_best()[good.label])}{share}."
    )


def _player_notes(rows: Sequence[Row], is_grid: bool) -> list[str]:
    if not is_grid:
        named = (row for row in rows if row.network or row.label != row.player.label)
        return [f"{row.label}: {row.player.label}{f', with {row.network}' if row.network else ''}." for row in named]
    networks = " and ".join(dict.fromkeys(str(row.network) for row in rows if row.network))
    notes, varying = [f"The rows play with {networks or 'no network'}."], varying_settings(rows)
    if rollout := next((row.player for row in rows if isinstance(row.player, Rollout)), None):
        unusual = rollout_with(keys_beside_grid(rollout)).label.removeprefix(Rollout.name)
        notes += [f"The rollouts have{unusual}."] * bool(unusual)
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


def _strength_table(result: CompareResult, names: dict[str, dict[str, str]]) -> Table:
    """What ranks the rows comes first."""
    has_draws = any(row.result and row.result.draw_rate.mean for row in result.rows)
    frontier = {row.label for row in result.frontier}

    def line(row: Row) -> dict[str, str]:
        graded = {"PR": pr_text(row.pr)} if row.pr else {}
        played = matches.strength_cells(row.result) if row.result else {}
        outcomes = matches.outcome_cells(row.result, has_draws) if row.result else {}
        first, second = (graded, played) if result.ranked_by == "benchmark" else (played, graded)
        return names[row.label] | first | {"frontier": "yes" if row.label in frontier else ""} | second | outcomes

    return without_empty_columns([line(row) for row in result.rows])


def _cost_table(rows: Sequence[Row], names: dict[str, dict[str, str]]) -> Table:
    def graded(row: Row) -> dict[str, str]:
        if not (cost := row.benchmark_cost):
            return {}
        milliseconds = _rounded(1000 * row.cpu_seconds_a_decision) if cost.cpu_seconds > 0 else _UNTIMED
        return {_GRADING_COST: milliseconds, "simulations cut off, benchmark": count_cell(cost.cut_off)}

    def played(row: Row) -> dict[str, str]:
        if not (match := row.result):
            return {}
        moves, seconds = match.decisions.player or 1, match.cpu_seconds.player
        return {
            "leaves a move": f"{match.leaves.player / moves:,.0f}" if match.leaves.player else "",
            _PLAYING_COST: _rounded(1000 * seconds / moves) if seconds > 0 else _UNTIMED,
            "CPU s per 100 games": _rounded(100 * row.cpu_seconds_a_game) if seconds > 0 else _UNTIMED,
            "games cut off": count_cell(match.cut_off),
            "simulations cut off": count_cell(match.simulations_cut_off.player),
            "opponent's simulations cut off": count_cell(match.simulations_cut_off.opponent),
        }

    return without_empty_columns([names[row.label] | graded(row) | played(row) for row in rows])


def _cells(difference: Difference, measure: str) -> dict[str, str]:
    raw = difference.match_win_rate or difference.ppg or difference.sharpest
    cells = {f"{measure}by {difference.method}": points(raw)}
    if difference.adjusted:
        cells[f"{measure}luck-adjusted"] = points(difference.adjusted)
    verdict = "within noise" if difference.within_noise else "better" if difference.favours_a else "worse"
    if not difference.sharpest.is_bounded:
        verdict = "none"
    if difference.contradicts_games:
        verdict = "unreliable: the games disagree"
    return cells | {f"verdict by {difference.method}": verdict}


def _measure(difference: Difference) -> str:
    return "PR" if difference.pr else "match win rate" if difference.match_win_rate else "ppg"


def _pairs_table(differences: Sequence[Difference]) -> Table:
    """Where the measures differ, each column names its own."""
    measures = set(map(_measure, differences))
    heading = "difference" if len(measures) > 1 else f"difference in {_measure(differences[0])}"
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for each in differences:
        line = lines.setdefault((each.a, each.b), {heading: f"{each.a} − {each.b}"})
        line |= _cells(each, f"{_measure(each)} " * (len(measures) > 1))
    return list(lines.values())


def _baseline_table(differences: Sequence[Difference], names: dict[str, dict[str, str]]) -> Table:
    lines: dict[str, dict[str, str]] = {}
    for each in differences:
        line = lines.setdefault(each.a, dict(names[each.a]))
        line |= _cells(each, f"{_measure(each)} − row {names[each.b]['row']}, ")
    return list(lines.values())


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
