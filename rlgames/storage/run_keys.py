"""What a stored run's keys meant to it: which it ignored, and which were chosen and did not merely follow."""

from collections.abc import Collection, Mapping
from typing import Any

from rlgames.errors import InputError
from rlgames.own_code import is_own
from rlgames.settings import flatten, merged
from rlgames.training.settings import TrainSettings, groups_of_others
from rlgames.training.unused_keys import unused_keys

_OF_PUCT = ("noise", "noise_concentration", "temperature", "temperature_turns")


def ignored_keys(keys: Mapping[str, Any]) -> set[str]:
    """Those of a run's learning settings that had no effect on it. An own algorithm may read any of them."""
    algorithm = keys["algorithm"]
    needs = {key: TrainSettings.metadata_along(key)[-1].get("needs") for key in keys}
    ignored = {key for key, needed in needs.items() if needed and keys[key] and not keys.get(needed, True)}
    for names, is_ignored in (
        (["td.target", "td.rivals"], algorithm != "td"),
        (["td.luck"], keys["td.target"] != "returns" or algorithm == "cube"),
        (["td.reuse"], not keys["td.replay"] or algorithm == "alphazero"),
        (["td.starts_share"], not keys["td.starts"]),
        (["td.temperature"], algorithm in ("alphazero", "ppo")),
        ([f"alphazero.{key}" for key in _OF_PUCT], keys["alphazero.root"] == "gumbel"),
        ([key for key in keys if key.startswith(groups_of_others(algorithm))], True),
        (["optim.betas", "optim.weight_decay"], is_own(keys["optim.name"])),
        (["model.hidden", "model.activation"], is_own(keys["model.body"])),
    ):
        ignored |= set(names) if is_ignored else set()
    return ignored | {key for key, _ in unused_keys(keys)}


def chosen_keys(keys: Mapping[str, Any], ignored: Collection[str]) -> set[str]:
    """The fewest of a run's learning settings that must be given today, for the others to follow as defaults."""
    wanted = {key: value for key, value in keys.items() if key not in ignored}

    def unmet(given: Mapping[str, Any]) -> list[str]:
        try:
            values = flatten(TrainSettings.defaults(merged({}, given)))
        except InputError:  # such as a player's key without its name
            values = {}
        return [key for key, value in wanted.items() if key not in given and values.get(key, ...) != value]

    given: dict[str, Any] = {}
    while missing := unmet(given):
        given[missing[0]] = wanted[missing[0]]
    for key in list(given):  # it may follow from one that was added after it
        if not unmet(others := {name: value for name, value in given.items() if name != key}):
            given = others
    return set(given)
