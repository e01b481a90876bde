"""Groups of training runs as tables, figures and files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from math import isfinite, isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlgames.folders import RESULT, write_atomically, write_json
from rlgames.reporting.curve_figures import curves_figure
from rlgames.reporting.figures import COLOURS, dashes, line_look, save_figure
from rlgames.reporting.final_figures import Drawn, Record, against_figure, value_text
from rlgames.reporting.tables import Table, csv_text, without_empty_columns, write_tables
from rlgames.reporting.terminal import Terminal, count_cell
from rlgames.storage.baseline import MOST_SEEDS, difference_columns, has_failed, rests_on_one_seed, target_columns
from rlgames.storage.lines import PARAMETERS, keys_along, line_columns
from rlgames.storage.run_groups import Group, shown_value, total
from rlgames.training.resolve import BUDGETS
from rlgames.training.unused_keys import LAMBDA

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CURVES, FINAL = "curves.png", "final.png"
_SCHEDULES = {
    "lam": ("λ", LAMBDA),
    "lr": ("learning rate", ("optim.lr", "optim.schedule", "optim.final_fraction")),
}


class GroupReport:
    """The records of a report: `ends` has one for each group, `points` for each point, and `seeds` for each run."""

    def __init__(
        self, groups: Sequence[Group], baseline: Group, target: float | None = None, x: str | None = None
    ) -> None:
        self._groups, self._baseline, self._x, self._metric = groups, baseline, x, baseline.metric
        if all(run.is_luck_adjusted for group in groups for run in group.runs):
            self._metric = replace(self._metric, title=f"{self._metric.title}, luck-adjusted")
        self._along = keys_along(groups, x) if x else []
        self._drawn: list[Drawn] = []
        self.points: list[Record] = []
        self.ends: list[Record] = []
        self.seeds: list[Record] = []
        for group, style in zip(groups, _styles(groups), strict=True):
            self._add(group, style, target)
        if sign := self._metric.sign:
            results = [sign * end[self._metric.column] for end in self.ends]
            for end, result in zip(self.ends, results, strict=True):
                end["rank"] = 1 + sum(other > result for other in results)

    def _add(self, group: Group, style: dict[str, Any], target: float | None) -> None:
        def placed(record: Record) -> Record:
            return record | (line_columns(group, record, self._x, self._along) if self._x else {})

        runs, curve = sorted(group.runs, key=lambda run: run.seed), group.points()
        end, lasts = placed(curve[-1]), [placed(last) for last in group.seed_ends()]
        self.points += curve
        self.ends.append(end | difference_columns(group, self._baseline) | target_columns(runs, target))
        for run, last in zip(runs, lasts, strict=True):
            luck = {"luck_adjusted": run.is_luck_adjusted} if self._metric.is_of_matches else {}
            self.seeds.append(last | target_columns([run], target) | luck)
        has_interval = len(self._groups) == 1 or not rests_on_one_seed(group, self._groups)
        remark = "" if has_interval or len(runs) == 1 else " (all from one earlier run)"
        is_timed, failed = runs[0].is_timed, has_failed(group, self._groups)
        self._drawn.append(
            Drawn(group.label + remark, [*curve[:-1], end], lasts, style, has_interval, failed, is_timed)
        )

    @property
    def figure_name(self) -> str:
        return FINAL if self._x else CURVES

    def figure(self) -> "Figure":
        """The final results against `x` if that is given, and otherwise the curves."""
        return against_figure(self._drawn, self._metric, self._x) if self._x else self.curves_figure()

    def curves_figure(self) -> "Figure":
        return curves_figure(self._drawn, self._metric)

    def tables(self) -> list[Table]:
        tables = [_table(self.ends, self._result_cells)]
        others = [end for end in self.ends if "baseline" in end]
        if others and not (self._x and all(end["has_one_seed"] for end in others)):
            tables.append(_table(others, self._difference_cells))
        if "target" in self.ends[0]:
            tables.append(_table(self.ends, self._target_cells))
        settings = _table(self.ends, self._setting_cells)
        alike = {tuple((line | {"settings": "every group"}).items()) for line in settings}
        tables.append([dict(alike.pop())] if len(alike) == 1 < len(settings) else settings)
        if len(self.seeds) > len(self.ends):
            tables.append(_table(self.seeds, self._seed_cells))
        return tables

    def summary(self) -> Table:
        """Each group's result and its difference from the baseline, in one table."""
        blank = {f"{self._metric.heading} − the baseline's": "", "verdict": "baseline" * (len(self.ends) > 1)}

        def cells(end: Record) -> dict[str, str]:
            judged = self._difference_cells(end) if "baseline" in end else blank
            return self._result_cells(end) | {heading: judged[heading] for heading in blank}

        return _table(self.ends, cells)

    def write(self, folder: Path, notes: Sequence[str], left_out: Mapping[str, str]) -> None:
        write_tables(folder, self.tables(), notes)
        for name, records in {"table": self.ends, "curves": self.points, "seeds": self.seeds}.items():
            write_atomically(folder / f"{name}.csv", csv_text([_without_nan(record) for record in records]))
        save_figure(self.curves_figure(), folder / CURVES)
        if self._x:
            save_figure(self.figure(), folder / FINAL)
        metric = self._metric
        result = {"metric": metric.tag, "column": metric.column, "better": metric.better, "x": self._x}
        rows = {"groups": list(map(_for_json, self.ends)), "runs": list(map(_for_json, self.seeds))}
        write_json(folder / RESULT, {**result, "baseline": self._baseline.label, **rows, "left_out": dict(left_out)})

    def show(self, terminal: Terminal, notes: Sequence[str]) -> None:
        for table in self.tables():
            terminal.lines(table, keys=1 + ("seed" in table[0]))
        terminal.say("\n".join(notes))

    def _result_cells(self, end: Record) -> dict[str, str]:
        cells = {"seeds": str(end["seeds"])} | self._metric_cells(end)
        cells[self._metric.heading] += " (one seed)" * (end["seeds"] == 1 and not self._x)
        return cells | {"rank": str(end.get("rank", "")) if len(self.ends) > 1 else ""} | self._cost_cells(end)

    def _seed_cells(self, last: Record) -> dict[str, str]:
        return {"seed": str(last["seed"])} | self._metric_cells(last) | self._cost_cells(last)

    def _metric_cells(self, record: Record) -> dict[str, str]:
        metrics = self._metric.with_columns_beside()
        return {metric.heading: value_text(record, metric.column, metric.style) for metric in metrics}

    def _cost_cells(self, record: Record) -> dict[str, str]:
        cells = {"games": f"{total(record, 'games'):,.0f}", "CPU s": f"{total(record, 'cpu_seconds'):,.1f}"}
        has_sizes = self._x == PARAMETERS or len({end[PARAMETERS] for end in self.ends} - {None}) > 1
        return cells | {PARAMETERS: count_cell(record[PARAMETERS]) if has_sizes else ""}

    def _difference_cells(self, end: Record) -> dict[str, str]:
        metric = self._metric
        if end["has_one_seed"]:
            verdict = "none: needs more seeds"
        elif end["within_noise"]:
            verdict = "within noise"
        elif metric.sign:
            verdict = "better" if metric.sign * end["difference"] > 0 else "worse"
        else:
            verdict = "higher" if end["difference"] > 0 else "lower"
        needed = end.get("seeds_needed", 0)
        return {
            f"{metric.heading} − the baseline's": value_text(end, "difference", "+" + metric.style.lstrip("+")),
            "verdict": verdict,
            "seeds needed (80% power)": f"over {MOST_SEEDS:,}" if needed > MOST_SEEDS else count_cell(needed),
        }

    def _target_cells(self, end: Record) -> dict[str, str]:
        cells, sign = {}, "+" * self._metric.style.startswith("+")
        for name, heading, style in (("games", "games", ",.0f"), ("cpu_seconds", "CPU s", ",.1f")):
            key, reached = f"{name}_to_target", end["seeds_at_target"]
            if key not in end:
                text = f"reached by {reached} of {end['seeds']}" if reached else "not reached"
            elif f"{key}_low" in end:
                text = value_text(end, key, style)
            else:
                mean, after, by = (format(end[key + part], style) for part in ("", "_after", "_by"))
                text = mean if after == by else f"{mean} (between points at {after} and {by})"
            cells[f"{heading} to {end['target']:{sign}g} {self._metric.heading}"] = text
        return cells

    def _setting_cells(self, end: Record) -> dict[str, str]:
        """Where its schedules start and end, and the keys in which it differs from other groups, beside its label."""
        group = next(group for group, each in zip(self._groups, self.ends, strict=True) if each is end)
        cells = {heading: _course(end, name) for name, (heading, _) in _SCHEDULES.items()}
        in_courses = [key for _, keys in _SCHEDULES.values() for key in keys]
        for key in dict.fromkeys(key for each in self._groups for key in each.settings):
            is_unnamed = any(key in each.settings and key not in (each.named_by or ()) for each in self._groups)
            if is_unnamed and key not in (*in_courses, "tag"):
                cells[key] = shown_value(group.settings[key]) if key in group.settings else ""
        return cells


def _styles(groups: Sequence[Group]) -> list[dict[str, Any]]:
    """In a grid of more groups than colours, dashes show the budget, or else the key with the fewest values."""
    keys = list(dict.fromkeys(key for group in groups for key in group.named_by or ()))
    if len(groups) <= len(COLOURS) or len(keys) < 2:
        return list(map(line_look, range(len(groups))))
    values = {key: list(dict.fromkeys(repr(group.settings.get(key)) for group in groups)) for key in keys}
    dashed = min(keys, key=lambda key: (key not in BUDGETS, len(values[key])))
    names = list(dict.fromkeys(group.label_without([dashed]) for group in groups))
    return [
        line_look(names.index(group.label_without([dashed])))
        | {"linestyle": dashes(values[dashed].index(repr(group.settings.get(dashed))))}
        for group in groups
    ]


def _course(record: Record, name: str) -> str:
    """Where a schedule starts and ends. It is empty if the algorithm has none."""
    start, end = record[f"{name}_start"], record[f"{name}_end"]
    return "" if start is None else f"{start:g}" if start == end else f"{start:g} to {end:g}"


def _without_nan(record: Record) -> Record:
    """An empty cell stands for what is not known."""
    return {key: "" if isinstance(value, float) and isnan(value) else value for key, value in record.items()}


def _for_json(record: Record) -> Record:
    """With each estimate as one value, and None for any number that is not finite."""
    known = {key: None if isinstance(value, float) and not isfinite(value) else value for key, value in record.items()}
    for name in [key for key in record if f"{key}_low" in record and f"{key}_high" in record]:
        known[name] = {"mean": known[name], "low": known.pop(f"{name}_low"), "high": known.pop(f"{name}_high")}
    return known


def _table(records: Sequence[Record], cells: Callable[[Record], dict[str, str]]) -> Table:
    return without_empty_columns([{"settings": record["group"], **cells(record)} for record in records])
