"""The history of a run of the first release, which kept its curves only in TensorBoard's event files."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from rlgames.errors import InputError
from rlgames.evaluation.history import History, Parent, PastMatch
from rlgames.folders import read_result
from rlgames.games import DEFAULT_GAME, load_game
from rlgames.models.checkpoint import checkpoint_path, find_checkpoint, kept_name, stored_weights
from rlgames.stats import Estimate
from rlgames.training.logged_curves import read_scalars
from rlgames.training.settings import EvalSettings
from rlgames.upgrade import FIRST_NETWORKS


def first_release_history(folder: Path, config: Mapping[str, Any], progress: Mapping[str, Any]) -> History:
    """Up to `progress`, which is that of the run's state or its result."""
    periodic, logged = EvalSettings.from_dict(config["eval"]), read_scalars(folder)
    clock = {0: 0.0, **logged.get("time/cpu_seconds", {}), progress["games"]: progress["cpu_seconds"]}
    steps, seconds = zip(*sorted(clock.items()), strict=True)
    history = History(parent=_parent(folder, config["init"]) if config.get("init") else None)
    with suppress(OSError, ValueError):  # a run that was killed has no result
        history.code = read_result(folder).get("code")
    for label, last in progress["evaluations"].items():
        if label not in periodic.players:
            continue
        history.opponents[label] = periodic.players[label].to_dict()
        tags = [f"eval/{label}/{name}" for name in ("win_rate", "ppg")]
        for step in (step for step in logged.get(tags[0], ()) if step < last["step"]):
            wins, ppg = (Estimate(*(logged[tag + end][step] for end in ("", "_low", "_high"))) for tag in tags)
            cpu_seconds = float(np.interp(step, steps, seconds))
            history.matches.append(PastMatch(label, step, cpu_seconds, periodic.games_against(label), wins, ppg))
        cpu_seconds = float(np.interp(last["step"], steps, seconds))
        history.matches.append(PastMatch.from_dict({**last, "opponent": label, "cpu_seconds": cpu_seconds}))
    return history


def _parent(folder: Path, init: str) -> Parent:
    """The run's first checkpoint has the parent's weights. Its games are known if `init` still has them too."""
    parent = Parent(None)
    with suppress(InputError):
        parent = Parent(stored_weights(checkpoint_path(folder, 0))[0])
        name = kept_name(init, load_game(DEFAULT_GAME), False, FIRST_NETWORKS.get(init))
        weights, records = stored_weights(find_checkpoint(name))
        if weights == parent.weights:
            return Parent.of_checkpoint(weights, records)
    return parent
