"""The configs that Hydra composes, apart from the presets under configs/."""

import math
import os
import re
import zlib
from typing import Any, cast

import yaml
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from rlgames.cli.given import blank_config
from rlgames.errors import InputError
from rlgames.folders import SETTINGS_MEGABYTES
from rlgames.inputs import MEGABYTE, RefusedFile, read_yaml_text
from rlgames.paths import user_path
from rlgames.players import Own
from rlgames.players.player import PLAYERS
from rlgames.settings import Settings, field_types, merged

_INTERPOLATED_MEGABYTES = 20
OTHER_BUDGET = {"games": "minutes", "minutes": "games"}
PLAYER_GROUPS = ("player", "opponent")


def groups_of(schema: type[Settings]) -> list[str]:
    """The keys whose values are choices of configs. Only training has presets."""
    keys = field_types(schema)
    return [group for group in PLAYER_GROUPS if group in keys] + (["experiment"] if "minutes" in keys else [])


def register_command(name: str, schema: type[Settings], resumes: bool) -> None:
    quiet = [{"override hydra/job_logging": "none"}, {"override hydra/hydra_logging": "none"}]
    defaults = ["run", "_self_", *({group: None} for group in groups_of(schema)), *quiet]
    keys = dict.fromkeys([*field_types(schema), *["resume"] * resumes]) | schema.defaults({})
    ConfigStore.instance().store(
        name, {"defaults": defaults, "hydra": {"job": {"name": name}}, **blank_config(name, keys)}
    )
    for player, kind in PLAYERS.items():
        for group in PLAYER_GROUPS:
            ConfigStore.instance().store(
                player, blank_config(name, kind().to_dict(), f"{group}.") | {"name": player}, group
            )


def register_own_player(code: str, group: str) -> str:
    name = _choice_name(code)
    ConfigStore.instance().store(name, Own(code).to_dict(), group)
    return name


def _choice_name(text: str) -> str:
    """A word that Hydra takes, and that no other text shares."""
    word = re.sub(r"\W", "_", text, flags=re.ASCII)
    return f"own_{word}_{zlib.crc32(os.fsencode(text)):08x}"


def _branching(value: Any) -> int:
    """How many times over its interpolations could repeat a value at most, if each named the next. 0 if it has none."""
    if isinstance(value, dict | list):
        parts = [each for each in map(_branching, value.values() if isinstance(value, dict) else value) if each]
        return len(parts) * math.prod(parts)
    return str(value).count("${")


def register_experiment(file: str) -> str:
    """Make a user's YAML file a preset, and return its name."""
    path = user_path(file)
    try:
        text = read_yaml_text(path, SETTINGS_MEGABYTES)
        if not isinstance(yaml.safe_load(text), dict):
            raise InputError(f"experiment: {file} must hold keys and values")
        preset = merged({}, cast(dict[str, Any], OmegaConf.to_container(OmegaConf.create(text))))
    except OSError as error:
        raise InputError(f"experiment: cannot read {file}: {error.strerror}") from None
    except RefusedFile as error:
        raise InputError(f"experiment: cannot read {file}: {error.cause}") from None
    except yaml.YAMLError as error:  # OmegaConf's loader also refuses a key that is given twice
        raise InputError(f"experiment: {file} is not plain YAML: {' '.join(str(error).split())}") from None
    if _branching(preset) * len(text) > _INTERPOLATED_MEGABYTES * MEGABYTE:
        raise InputError(
            f"experiment: the interpolations of {file} could stand for over {_INTERPOLATED_MEGABYTES} MB. "
            "Write some of them out."
        )
    for given, other in OTHER_BUDGET.items():
        if preset.get(given) is not None and other not in preset:
            preset[other] = None
    name = _choice_name(file)
    ConfigStore.instance().store(name, preset, "experiment", package="_global_")
    return name
