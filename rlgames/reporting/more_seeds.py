"""What to run, where a report has too few seeds to judge a difference."""

from collections.abc import Sequence
from importlib.metadata import version
from itertools import count, islice
from pathlib import Path

from rlgames.folders import CONFIG, read_config
from rlgames.paths import user_path
from rlgames.reporting.settings import ReportSettings
from rlgames.reporting.terminal import program, shell_words
from rlgames.storage.baseline import rests_on_one_seed
from rlgames.storage.run_groups import FinishedRun, Group
from rlgames.training.settings import TrainSettings

_SEEDS = 3  # two give an interval, but one so wide that it seldom settles anything
_ALL_SEEDS = f"-m seed={','.join(map(str, range(_SEEDS)))}"
_WHY = "One seed cannot tell a setting's effect from the luck of training, so such a difference has no verdict."


def what_to_run(groups: Sequence[Group], baseline: Group, settings: ReportSettings) -> list[str]:
    """Notes on the groups that leave a difference without a verdict, and then the commands that give them seeds."""
    notes, repeated = [], []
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
            notes.append(f"For {group.label}, give its train command again, with {_ALL_SEEDS} and a new out.")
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
    keys = [key for key in ("against", "baseline", "target") if getattr(settings, key) != getattr(ReportSettings, key)]
    words = [*map(str, searched + unseen), *(f"{key}={getattr(settings, key)}" for key in keys)]
    return f"{program('rlgames')} report {shell_words(words)}"
