"""Presets: those under configs/experiment, and a user's own files."""

import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any, NamedTuple, Self, cast

import yaml

from rlgames.errors import InputError, suggest
from rlgames.folders import CONFIG, SETTINGS_MEGABYTES
from rlgames.inputs import RefusedFile, read_yaml_text
from rlgames.paths import user_path
from rlgames.settings import RunSettings, Settings, as_patch, field_types, flatten, merged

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


class PresetFile(NamedTuple):
    """A user's own."""

    name: str
    text: str
    values: dict[str, Any]

    @classmethod
    def read(cls, name: str) -> Self:
        try:
            text = read_yaml_text(user_path(name), SETTINGS_MEGABYTES)
        except (OSError, RefusedFile) as error:
            cause = error.strerror if isinstance(error, OSError) else error.cause
            raise InputError(f"experiment: cannot read {name}: {cause}") from None
        if not isinstance(values := yaml.load(text, _PresetLoader), dict):
            raise InputError(f"experiment: {name} must hold keys and values")
        return cls(name, text, values)

    @property
    def is_runs_config(self) -> bool:
        """Whether a run wrote it. It is then taken as it is, and what looks like an interpolation stays text."""
        return user_path(self.name).name == CONFIG and field_types(RunSettings).keys() <= self.values.keys()

    def values_for(self, schema: type[Settings]) -> dict[str, Any]:
        """The command line has Hydra read the file instead, unless it is a run's config."""
        if self.is_runs_config:
            return schema.from_stored(yaml.safe_load(self.text)).to_dict()
        if any("${" in str(value) for value in flatten(self.values).values()):
            raise InputError(f"experiment: {self.name} has an interpolation, and only the command line resolves those")
        return cast(dict[str, Any], as_patch(merged({}, self.values)))


def with_preset(schema: type[Settings], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values, over all those of the preset that they name."""
    found, name = dict[str, Any](), values.get("experiment")
    if name and is_file_name(name):
        found = PresetFile.read(name).values_for(schema)
        name = found.get("experiment")
    return merged(merged(shipped_preset(name) if name else {}, found), values) | {"experiment": None}
