"""The choices of Hydra's config groups that are not files under configs/."""

import os
import re
import zlib
from typing import Any, cast

import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.types import Override
from omegaconf import OmegaConf

from rlgames.errors import InputError
from rlgames.paths import user_path
from rlgames.players import Own
from rlgames.players.player import PLAYERS
from rlgames.settings import merged

OTHER_BUDGET = {"games": "minutes", "minutes": "games"}
_GROUPS = ("player", "opponent", "experiment")


def left_to_jobs(overrides: list[Override]) -> list[str]:
    """The words of a sweep. Where a group is swept, each key within a group becomes a sweep over its one value.

    Hydra checks a sweep against the config of each job, but a plain value also against the group's default.
    """
    has_swept_group = any(each.is_sweep_override() and each.key_or_group in _GROUPS for each in overrides)
    return [_left_to_jobs(each) if has_swept_group else str(each.input_line) for each in overrides]


def _left_to_jobs(override: Override) -> str:
    word = str(override.input_line)
    key, _, value = word.partition("=")
    if override.is_sweep_override() or override.is_hydra_override() or override.is_delete():
        return word
    if "." not in key or not value:
        return word
    if override.value() is None:  # `choice` takes no null, so here the schema checks the key
        return f"++{override.key_or_group}=null"
    return f"{key}=choice({value})"


def register_players() -> None:
    for name, player in PLAYERS.items():
        for group in ("player", "opponent"):
            ConfigStore.instance().store(name, player().to_dict(), group)


def register_own_player(code: str, group: str) -> str:
    name = _choice_name(code)
    ConfigStore.instance().store(name, Own(code).to_dict(), group)
    return name


def _choice_name(text: str) -> str:
    """A word that Hydra takes, and that no other text shares."""
    word = re.sub(r"\W", "_", text, flags=re.ASCII)
    return f"own_{word}_{zlib.crc32(os.fsencode(text)):08x}"


def register_experiment(file: str) -> str:
    """Make a user's YAML file a preset, and return its name."""
    path = user_path(file)
    try:
        content = path.read_bytes()
        if not isinstance(yaml.safe_load(content), dict):
            raise InputError(f"experiment: {file} must hold keys and values")
        text = content.decode("utf-16" if content[:1] in b"\xff\xfe" else "utf-8-sig")
        preset = merged({}, cast(dict[str, Any], OmegaConf.to_container(OmegaConf.create(text))))
    except OSError as error:
        raise InputError(f"experiment: cannot read {file}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"experiment: {file} is not plain YAML: {' '.join(str(error).split())}") from None
    for given, other in OTHER_BUDGET.items():
        if preset.get(given) is not None and other not in preset:
            preset[other] = None
    name = _choice_name(file)
    ConfigStore.instance().store(name, preset, "experiment", package="_global_")
    return name
