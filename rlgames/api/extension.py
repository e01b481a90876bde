"""The settings of a run that trains a finished one further."""

from collections.abc import Mapping
from typing import Any

from rlgames.errors import InputError
from rlgames.folders import is_finished, read_config
from rlgames.paths import user_path
from rlgames.settings import RunSettings, Settings, changes_between, flatten, merged
from rlgames.training.schedules import lam_at, learning_rate_at
from rlgames.training.settings import GROUPS, TrainSettings, without_replaced

_NOT_INHERITED = ("out", "threads", "device", "evaluator", "trust")
_KEPT = ("game", "algorithm", "init", "model", "optim.name", "optim.betas", "optim.weight_decay", "optim.options")
_RESTARTED_RATE = 0.3  # of the rate at which the finished run began


def extended_settings(given: Mapping[str, Any]) -> TrainSettings:
    """The given values, over the finished run's. λ stays where it ended, and the learning rate falls once more."""
    folder = user_path(str(given["extend"]))
    if "td" not in read_config(folder):
        raise InputError(f"extend: {folder} holds no training run")
    if not is_finished(folder):
        raise InputError(f"extend: {folder} has not finished. Go on with it first, by resume={folder}.")
    try:
        stored = TrainSettings.from_stored(read_config(folder) | {"trust": ()})
        named = [*RunSettings(trust=given.get("trust", ())).trust, *stored.code_named_in(given)]
        earlier = stored.with_trusted_code(named)
    except InputError as error:
        raise InputError(f"extend: {folder}: {error}") from None
    inherited = {key: value for key, value in earlier.to_dict().items() if key not in _NOT_INHERITED}
    schedules: dict[str, Any] = {"td.lam": lam_at(earlier.td, 1), "td.schedule": "constant", "optim.warm_up": 0}
    if earlier.extend is None:
        schedules["optim.lr"] = max(_RESTARTED_RATE * earlier.optim.lr, learning_rate_at(earlier.optim, 1))
    if given.get("games") or given.get("minutes"):
        inherited |= {"games": None, "minutes": None}
    if "opponent" in given.get("td", {}):
        inherited["td"]["opponent"] = None
    rounded = {key: float(f"{value:.6g}") if isinstance(value, float) else value for key, value in schedules.items()}
    result = TrainSettings.from_dict(merged(merged(inherited, rounded), without_replaced(given, earlier.game)))
    if changes := changes_between(_kept(earlier), _kept(result)):
        raise InputError(f"extend: a run keeps its game, model and optimiser: {changes}. Give init to change them.")
    return result


def given_in(settings: Settings) -> dict[str, Any]:
    values = settings.to_dict()
    groups = {key: given_in(getattr(settings, key)) for key in settings.given & set(GROUPS)}
    return {key: values[key] for key in settings.given} | groups


def _kept(settings: TrainSettings) -> dict[str, Any]:
    values = flatten(settings.to_dict())
    return {key: value for key, value in values.items() if f"{key}.".startswith(tuple(f"{name}." for name in _KEPT))}
