"""Presets: those under configs/experiment, and a user's own files."""

import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import yaml

from rlgames.errors import InputError, suggest
from rlgames.folders import CONFIG, SETTINGS_MEGABYTES
from rlgames.inputs import RefusedFile, read_yaml_text
from rlgames.paths import user_path
from rlgames.settings import RunSettings, Settings, field_types, flatten, merged

_SHIPPED = files("rlgames._configs") / "experiment"


class _PresetLoader(yaml.SafeLoader):
    """It reads 1e-3 as a number, as Hydra does."""


_PresetLoader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d[\d_.]*[eE][-+]?\d+$"), None)


def preset_names() -> list[str]:
    return sorted(path.name.removesuffix(".yaml") for path in _SHIPPED.iterdir() if path.name.endswith(".yaml"))


def is_file_name(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))


def shipped_preset(name: str) -> dict[str, Any]:
    """Its values, over those of the preset that its own key `experiment` names."""
    if name not in preset_names():
        raise InputError(f"experiment: there is no experiment {name!r}. {suggest(name, preset_names())}")
    values: dict[str, Any] = yaml.safe_load((_SHIPPED / f"{name}.yaml").read_bytes())
    return merged(shipped_preset(values.pop("experiment")), values) if "experiment" in values else values


def preset_text(file: str) -> str:
    """That of a user's file, which must hold keys and values."""
    try:
        text = read_yaml_text(user_path(file), SETTINGS_MEGABYTES)
    except (OSError, RefusedFile) as error:
        cause = error.strerror if isinstance(error, OSError) else error.cause
        raise InputError(f"experiment: cannot read {file}: {cause}") from None
    if not isinstance(yaml.safe_load(text), dict):
        raise InputError(f"experiment: {file} must hold keys and values")
    return text


def is_runs_config(file: str) -> bool:
    """Whether a run wrote the file. It is then taken as it is, and what looks like an interpolation stays text."""
    return (
        user_path(file).name == CONFIG and field_types(RunSettings).keys() <= yaml.safe_load(preset_text(file)).keys()
    )


def own_preset(schema: type[Settings], file: str) -> dict[str, Any]:
    """The values in a user's file. The command line has Hydra read it instead, unless it is a run's config."""
    if is_runs_config(file):
        return schema.from_stored(yaml.safe_load(preset_text(file))).to_dict()
    values = yaml.load(preset_text(file), _PresetLoader)
    if any("${" in str(value) for value in flatten(values).values()):
        raise InputError(f"experiment: {file} has an interpolation, and only the command line resolves those")
    return merged({}, values)


def with_preset(schema: type[Settings], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values, over all those of the preset that they name."""
    found, name = dict[str, Any](), values.get("experiment")
    if name and is_file_name(name):
        found = own_preset(schema, name)
        name = found.get("experiment")
    return merged(merged(shipped_preset(name) if name else {}, found), values) | {"experiment": None}
