"""Find the training runs below some folders, and read what they measured."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from rlgames import upgrade
from rlgames.errors import InputError
from rlgames.evaluation.history import History
from rlgames.folders import CONFIG, RESULT, read_config, read_record, read_result, read_versions
from rlgames.paths import user_path
from rlgames.players import Pubeval
from rlgames.settings import Role, flatten
from rlgames.storage.run_groups import FinishedRun
from rlgames.training.schedules import lam_at, learning_rate_at
from rlgames.training.settings import TrainSettings

_CIRCUMSTANCES = ("device", "evaluator", "threads", "code")  # which tell runs apart, besides their settings


def training_folders(names: Iterable[str]) -> list[Path]:
    """The training runs in and below these folders, each once. A link to nowhere is listed too: a run is missing."""
    found: dict[Path, Path] = {}
    for name in names:
        if (root := user_path(name)).name == "multirun.yaml":  # as `SWEEP/*` gives it
            continue
        if not root.is_dir():
            raise InputError(f"folders: {name} is not a folder")
        runs = list(_runs_below(root, set()))
        if not runs:
            raise InputError(f"folders: {name} holds no training run")
        found |= {run.resolve() if run.exists() else run: run for run in runs}
    return list(found.values())


def _runs_below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    if _may_be_training_run(folder):
        yield folder
    for path in sorted(folder.iterdir()):
        if path.is_dir():
            yield from _runs_below(path, seen)
        elif path.is_symlink() and not path.exists():
            yield path


def _may_be_training_run(folder: Path) -> bool:
    """A folder whose files are refused counts, so that it is left out with its cause."""
    try:
        return (folder / CONFIG).exists() and upgrade.command_of(folder) == "train"
    except InputError:
        return True


def read_run(folder: Path, opponent: str) -> FinishedRun:
    """A finished run, with its matches against the opponent of this label. An `InputError` says why it has none."""
    if not folder.exists():
        raise InputError("it is a link to nothing")
    read_record(folder)  # which refuses the folder of a later release
    settings = TrainSettings.from_stored(read_config(folder))
    try:
        if not (folder / RESULT).exists() or not read_result(folder)["finished"]:
            raise InputError("it has not finished")
        history = History.from_dict(result := upgrade.training_result(folder))
        keys = settings.learning() | {key: result[key] for key in _CIRCUMSTANCES} | {"release": _releases(folder)}
        matches = history.against(opponent)
        if not matches or matches[-1].step != result["games"]:
            raise InputError(f"its log holds no final match against {opponent}")
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"its files cannot be read: {error!r}") from None
    del keys["seed"]
    keys["extended_after"] = "+".join(f"{stage.games}_games_{stage.settings}" for stage in history.stages) or None
    keys["ranks"] = result["ranks"]
    keys["init_weights"] = history.parent.weights if history.parent else None
    keys |= flatten({"opponent": history.opponents[opponent]})
    for key, value in settings.learning().items():
        if isinstance(value, str) and settings.role(key) & (Role.PATH | Role.CODE):  # one path, however it was typed
            keys[key] = value.replace(os.sep, "/").removeprefix("./").rstrip("/")
    keys |= {"tag": settings.tag} | {f"{key}_digest": digest for key, digest in history.inputs.items()}
    schedules = {}
    for name, spent in (("start", 0), ("end", 1)):
        schedules[f"lam_{name}"] = lam_at(settings.td, spent)
        schedules[f"lr_{name}"] = learning_rate_at(settings.optim, spent)
    return FinishedRun(
        folder, settings.seed, keys, history, matches, result["cut_off"], result["max_points"], schedules
    )


def usual_opponent(folders: Iterable[Path]) -> str:
    """The label `pubeval` if any of these runs has played it, and otherwise the first that one has."""
    labels: list[str] = []
    for folder in folders:
        with suppress(OSError, ValueError, KeyError, TypeError):  # such a run is left out later, with its cause
            labels += read_result(folder)["evaluations"]
    return labels[0] if labels and Pubeval.name not in labels else Pubeval.name


def _releases(folder: Path) -> str:
    """The releases of rlgames that have worked on the run, joined by +."""
    return "+".join(dict.fromkeys(versions["rlgames"] for versions in read_versions(folder)))
