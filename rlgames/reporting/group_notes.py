"""The sentences under a report's table: what was measured, weighed and kept apart, and what to run for more seeds."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import count, islice
from pathlib import Path

from rlgames.folders import CONFIG, read_config
from rlgames.paths import user_path
from rlgames.reporting.settings import ReportSettings
from rlgames.reporting.terminal import program, shell_words
from rlgames.storage.baseline import difference_columns, has_failed, rests_on_one_seed
from rlgames.storage.finished_runs import FinishedRun
from rlgames.storage.lines import has_place
from rlgames.storage.run_groups import Group, families
from rlgames.training.budget_sizes import SIZES
from rlgames.training.resolve import BUDGETS
from rlgames.training.settings import TrainSettings

_KEPT_APART = {
    "init_weights": "Runs that started from different weights are kept apart: init_weights is a digest of those.",
    "extended_after": "An extended run counts whole, but its λ and rate are those of its last stage.",
    "release": "Runs of different releases of rlgames are kept apart.",
    "td.starts_digest": "Runs that started their games from different positions are kept apart.",
    "td.opponent_digest": "Runs that learnt against different weights are kept apart.",
    "distill.teacher_digest": "Runs that learnt from different weights are kept apart.",
    "distill.labels_digest": "Runs that learnt from different labels are kept apart.",
    "eval.positions_digest": "Runs that were graded on different positions are kept apart, and do not compare.",
    "code": "Runs of different versions of your own code are kept apart: code is a digest of its files.",
}
_SEEDS = 3  # two give an interval, but one so wide that it seldom settles anything
_MOST_COMMANDS = 4  # more would bury the report
_ALL_SEEDS = f"-m seed={','.join(map(str, range(_SEEDS)))}"
_WHY = "One seed cannot tell a setting's effect from the luck of training, so such a difference has no verdict."


def notes_on(
    groups: Sequence[Group],
    baseline: Group,
    settings: ReportSettings,
    left_out: Mapping[str, str],
    target: float | None = None,
) -> list[str]:
    notes = [f"{_on_metric(groups)} {_on_brackets(groups)}".rstrip()]
    if len(groups) > 1:
        notes += _notes_on_differences(groups, baseline)
    if failed := [group.label for group in groups if len(groups) > 1 and has_failed(group, groups)]:
        notes.append(
            "These collapsed, or came less than half as far as the best group, and may lie off the figure's enlarged "
            f"scales: {'; '.join(failed)}."
        )
    if target is not None:
        notes.append(
            "Time to reach the target is read from each seed's curve, after isotonic regression. Its interval "
            "reaches at least to the measured points on both sides."
        )
    if settings.x and (unplaced := [group.label for group in groups if not has_place(group, settings.x)]):
        notes.append(f"These have no {settings.x}, and so are not drawn against it: {'; '.join(unplaced)}.")
    named = {key for group in groups for key in group.named_by or group.settings}
    by_budget = [*SIZES, "td.ramp_games"]
    if named & set(BUDGETS) and not named & {"optim.name", "model.activation", "algorithm", "game"}:
        by_budget.append("optim.lr")  # those others need rates of their own
    if followed := [key for key in by_budget if key in groups[0].settings and key not in named]:
        notes.append(f"The groups also differ in {', '.join(followed)}. To keep those equal, give them as keys.")
    if any(run.keys.get("td.ramp_games") for group in groups for run in group.runs):
        notes.append("For a run's first td.ramp_games games, its learning rate, rounds and batches are scaled down.")
    if any(group.is_interpolated for group in groups):
        notes.append("Where seeds logged after different numbers of games, their curves are interpolated to be pooled.")
    notes += [note for key, note in _KEPT_APART.items() if key in groups[0].settings]
    labels_by_note = defaultdict(list)
    for group in groups:
        for note in _notes_on_group(group):
            labels_by_note[note].append(group.label)
    for note, labels in labels_by_note.items():
        notes.append(f"For {'every group' if len(labels) == len(groups) > 1 else '; '.join(labels)}, {note}")
    notes += _notes_on_runs([run for group in groups for run in group.runs])
    return notes + [f"Left out {folder}: {cause}." for folder, cause in left_out.items()]


def _on_metric(groups: Sequence[Group]) -> str:
    metric = groups[0].metric
    if metric.is_of_matches:
        adjusted = [run.is_luck_adjusted for group in groups for run in group.runs]
        luck = f" {'All' if all(adjusted) else 'Some'} are luck-adjusted." * any(adjusted)
        return f"The last match of each run, against {_described(str(metric.opponent), groups)}.{luck}"
    way = f"{metric.better.title()} is better." if metric.better else "To rank it, give better=higher or better=lower."
    return f"The last {metric.tag} of each run. {way}"


def _on_brackets(groups: Sequence[Group]) -> str:
    metric, counts = groups[0].metric, [len(group.runs) for group in groups]
    noise, own = ("the choice of positions", "grade") if metric.is_graded else ("the matches", "match")
    several = f"Brackets hold 95% intervals, for the noise of both the seeds and {noise}."
    one = f"With one seed, brackets hold the 95% interval of that network's {own}. Another seed may end far outside it."
    if not any(run.curve[-1].values[metric.column].margin for group in groups for run in group.runs):
        several, one = "Brackets hold 95% intervals over the seeds.", "One seed has no interval."
    return " ".join([several] * (max(counts) > 1) + [one] * (min(counts) == 1))


def _notes_on_differences(groups: Sequence[Group], baseline: Group) -> Iterator[str]:
    differences = [difference_columns(group, baseline) for group in groups if group is not baseline]
    method = " Differences have Welch's interval, with no correction for their number."
    judged = [each for each in differences if not each["has_one_seed"]]
    yield f"The baseline is {baseline.label}.{method * bool(judged)}"
    seeds = [len(families(group.runs)) for group in groups]
    if judged and (min(seeds) <= 2 or max(seeds) >= 2 * min(seeds)):
        yield "It is widened where a group has two seeds, or half the other's or fewer, as so few may agree by chance."
    if any("seeds_needed" in each for each in differences):
        yield "Seeds needed are those of each group that would show a true difference of that size 4 times in 5."


def _described(label: str, groups: Sequence[Group]) -> str:
    """The opponent's label, with its settings that all runs share. The others are in the names of the groups."""
    shared = {
        key.removeprefix("opponent."): value
        for key, value in groups[0].runs[0].keys.items()
        if key.startswith("opponent.") and key not in groups[0].settings and value is not None
    }
    words = [f"{key}={value}" for key, value in shared.items() if (key, value) != ("name", label)]
    return f"{label} ({' '.join(words)})" if words else label


def _notes_on_group(group: Group) -> Iterator[str]:
    if len(every := {run.curve[-1].weight for run in group.runs}) > 1:
        yield (
            f"matches have from {min(every):,} to {max(every):,} games, and weigh by their games. "
            "That leaves fewer seeds in effect, and so a wider interval."
        )
    if not group.is_interpolated and len({tuple(map(run.place_of, run.curve[:-1])) for run in group.runs}) > 1:
        yield (
            "some points were not measured by all seeds. The figure shows those as hollow marks, "
            "and curves.csv counts the seeds of each."
        )
    if len({run.origin_of(run.curve[0]) for run in group.runs}) < len(group.runs):
        yield (
            "several runs extend the same one. Its matches count once. If all do, the group's "
            "interval is for going on from that run, and otherwise such runs count as one seed."
        )
    if parent := group.runs[0].history.parent:
        if parent.games is None or parent.cpu_seconds is None:
            yield "the games and CPU time behind init are not known, and are not counted."
        else:
            yield (
                f"the table and the figure include the {parent.games:,} games and "
                f"{parent.cpu_seconds:,.1f} CPU seconds behind init."
            )


def _notes_on_runs(runs: Sequence[FinishedRun]) -> Iterator[str]:
    for run in runs:
        if run.history.collapse:
            finding = run.history.collapse.partition(". ")[0].rstrip(".")  # the rest is advice, from that run alone
            yield f"{run.folder} collapsed, and is counted: {finding}."
    if cut := [run for run in runs if run.cut_off]:
        most = max(cut, key=lambda run: run.cut_off)
        others = f", and as many or fewer in {len(cut) - 1} more" * (len(cut) > 1)
        yield f"Games of self-play were cut off at the turn limit: {most.cut_off:,} in {most.folder}{others}."


def what_to_run(groups: Sequence[Group], baseline: Group, settings: ReportSettings) -> list[str]:
    """Notes on the groups that leave a difference without a verdict, and then the commands that give them seeds."""
    notes, repeated, again = [], [], []
    for group in groups:
        others = [other for other in groups if other is not group and (group is baseline or other is baseline)]
        unjudged = [other for other in others if rests_on_one_seed(group, [other])]
        if not unjudged:
            continue
        if any(_has_own_start(group, other) for other in unjudged):
            notes.append(
                f"For {group.label}, the luck of the one run behind init or extend is part of the difference. Start "
                f"both groups from the same run, or train that first stage with {_ALL_SEEDS} and extend each seed."
            )
        elif _can_be_repeated(group.runs[0]):
            repeated.append(group.runs[0])
        else:
            again.append(group)
    if len(repeated) + len(again) > _MOST_COMMANDS:
        return [_WHY, *notes, f"To add seeds to a sweep, give its command again, with {_ALL_SEEDS} and the same out."]
    notes += [f"For {each.label}, give its train command again, with {_ALL_SEEDS} and a new out." for each in again]
    if repeated:
        notes.append(f"To have {_SEEDS} seeds, run:")
        notes += [*map(_train_command, repeated), _report_command(settings, [_out(run) for run in repeated])]
    return notes and [_WHY, *notes]


def _has_own_start(group: Group, other: Group) -> bool:
    """Whether it goes on from a run that the other's runs do not all go on from. More seeds of it would not help."""
    ancestors = group.runs[0].ancestors
    return any(run.ancestors[: len(ancestors)] != ancestors for run in other.runs)


def _can_be_repeated(run: FinishedRun) -> bool:
    """Whether its config, as a preset, gives more runs of its group, and starts no code that the folder names."""
    names_code = TrainSettings.from_stored(read_config(run.folder)).named_code
    if names_code or "," in str(run.folder):  # a sweep would split the path at a comma
        return False
    return (run.keys["release"], run.keys["ranks"]) == (version("rlgames"), 1)


def _out(run: FinishedRun) -> Path:
    """Where its further seeds go: beside it."""
    folder = run.folder.resolve() if run.folder.name in ("", "..") else run.folder
    return folder.with_name(f"{folder.name}_seeds")


def _train_command(run: FinishedRun) -> str:
    seeds = islice((seed for seed in count() if seed != run.seed), _SEEDS - 1)
    words = [f"experiment={run.folder / CONFIG}", f"seed={','.join(map(str, seeds))}", f"threads={run.keys['threads']}"]
    return f"{program('rlgames')} train -m {shell_words([*words, f'out={_out(run)}'])}"


def _report_command(settings: ReportSettings, new_folders: Sequence[Path]) -> str:
    """This report again, with those of the new folders that it would not find."""
    searched = [user_path(name) for name in settings.folders]
    unseen = [folder for folder in new_folders if not any(map(folder.is_relative_to, searched))]
    keys = [
        key for key in ("metric", "against", "better", "x", "baseline", "target") if getattr(settings, key) is not None
    ]
    words = [*map(str, searched + unseen), *(f"{key}={getattr(settings, key)}" for key in keys)]
    words += [f"labels={json.dumps(settings.labels, ensure_ascii=False)}"] * bool(settings.labels)
    return f"{program('rlgames')} report {shell_words(words)}"
