"""Have Hydra compose a command line's config, and read from it the keys that the user gave.

The config has every key, but no values: each starts as `${default:COMMAND,KEY}`, so anything else was given.
That placeholder is resolved only where an interpolation of the user's names the key.
"""

import argparse
import math
import os
import re
import sys
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, cast, get_origin

import hydra
import yaml
from hydra._internal.hydra import Hydra
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlgames.cli.commands import COMMANDS, PLAYER_GROUPS, Command, Given
from rlgames.errors import InputError, suggest
from rlgames.inputs import MEGABYTE
from rlgames.paths import user_path
from rlgames.players import Own
from rlgames.players.player import PLAYERS
from rlgames.settings import Settings, as_patch, field_types, flatten, is_group, merged
from rlgames.training.presets import PresetFile, preset_names
from rlgames.training.settings import TrainSettings
from rlgames.training.start import finished

_PLACEHOLDER = "${default:"
_INTERPOLATED_MEGABYTES = 20
_HYDRA = {  # which writes nothing but a sweep's multirun.yaml
    "output_subdir": None,
    "run": {"dir": "."},
    "sweep": {"dir": "${folder:${out}}", "subdir": ""},
    "job": {"chdir": False},
}


def run_hydra(command: Command, words: list[str], task: Callable[[DictConfig], object]) -> None:
    _register(command)
    # From Python 3.14, argparse rejects the lazy help text of one of Hydra's flags.
    argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that it raises its errors, and does not print them
    argv, get_mode, sys.argv = sys.argv, Hydra.get_mode, [f"rlgames {command.name}", *words]
    if all(word.startswith(("++", "-m", "--multirun", *PLAYER_GROUPS)) and "hydra.mode" not in word for word in words):
        Hydra.get_mode = lambda *_, **__: None  # type: ignore[method-assign]  # it composes all, only to ask a preset
    try:
        hydra.main(None, command.name, version_base="1.3")(task)()
    finally:
        sys.argv, Hydra.get_mode = argv, get_mode  # type: ignore[method-assign]


@contextmanager
def errors_in_one_line() -> Iterator[None]:
    """Those of Hydra, as an `InputError`."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(_explain(error)) from None


def _explain(error: Exception) -> str:
    message = str(error).strip()
    if isinstance(error, MissingConfigException) and error.options:
        group, _, choice = str(error.missing_cfg_file).rpartition("/")
        if group == "hydra/launcher" and (extra := choice.partition("_")[0]) in ("joblib", "submitit"):
            return f"{group}: {choice} is not installed. Install rlgames with its extra [{extra}]."
        return f"{group}: there is no {group} {choice!r}. {suggest(choice, error.options)}"
    if isinstance(error, OverrideParseException):
        word = error.override.removeprefix("++")
        return f"cannot read {word!r}. Write key=value, and put quotes round a value with odd characters."
    if found := re.match(r"Ambiguous value for argument '\+*(.*)'", message):
        return f"{found[1]} has several values. Write a list as [a,b], or add --multirun to try each."
    cause = f": {str(error.__cause__).splitlines()[0]}" if error.__cause__ else ""
    return " ".join(message.split("\n\n")[0].split()) + cause


# The configs


@cache
def _register(command: Command) -> None:
    """A shipped preset's config holds only its name, since the settings know when its tuning holds."""
    store, quiet = ConfigStore.instance().store, [{f"override hydra/{log}_logging": "none"} for log in ("job", "hydra")]
    defaults = ["_self_", *({group: None} for group in command.groups), *quiet]
    blank = _blank(command, dict.fromkeys(command.keys) | command.schema.defaults({}))
    store(command.name, {"defaults": defaults, "hydra": merged(_HYDRA, {"job.name": command.name}), **blank})
    for name in preset_names() if "experiment" in command.groups else ():
        store(name, {"experiment": name}, "experiment", package="_global_")
    for group in set(PLAYER_GROUPS) & set(command.groups):
        for name, kind in PLAYERS.items():
            store(name, _blank(command, kind().to_dict(), f"{group}.") | {"name": name}, group)


def _blank(command: Command, defaults: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """With the keys of `defaults`."""
    return {
        key: _blank(command, value, f"{prefix}{key}.")
        if isinstance(value, dict) and value
        else f"{_PLACEHOLDER}{command.name},{prefix}{key}}}"
        for key, value in defaults.items()
    }


def register_own_player(code: str, group: str) -> str:
    """Make it a choice of the group, and return that choice's name."""
    ConfigStore.instance().store(name := _choice_name(code), Own(code).to_dict(), group)
    return name


def register_experiment(file: str) -> str:
    """Make a user's YAML file a preset, and return its name."""
    read = PresetFile.read(file)
    preset = {"experiment": file.replace("${", r"\${")} if read.is_runs_config else _for_hydra(file, read.text)
    ConfigStore.instance().store(name := _choice_name(file), preset, "experiment", package="_global_")
    return name


def _for_hydra(file: str, text: str) -> dict[str, Any]:
    try:
        preset = merged({}, cast(dict[str, Any], OmegaConf.to_container(OmegaConf.create(text))))
    except yaml.YAMLError as error:  # OmegaConf's loader also refuses a key that is given twice
        raise InputError(f"experiment: {file} is not plain YAML: {' '.join(str(error).split())}") from None
    if _branching(preset) * len(text) > _INTERPOLATED_MEGABYTES * MEGABYTE:
        raise InputError(
            f"experiment: the interpolations of {file} could stand for over {_INTERPOLATED_MEGABYTES} MB. "
            "Write some of them out."
        )
    return preset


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


# What was given


def given_values(command: Command, config: DictConfig, deleted: Collection[str] = ()) -> Given:
    """As the command's settings take them. The `deleted` keys are taken out of any preset and default."""
    given = _without_placeholders(config)
    if any("${" in str(value) for value in flatten(given).values()):
        given = _shaped_like(given, cast(dict[str, Any], OmegaConf.to_container(config, resolve=True)))
    given = merged(given, dict.fromkeys(deleted, ...))
    given = {key: value for key, value in given.items() if value is not ... or given.get("experiment")}
    if given.get("resume") is not None:
        return given
    if given.get("init") or given.get("extend"):
        _require_whole_lists(given)
    deciding = {key: value for key, value in given.items() if key in ("game", "algorithm", "experiment")}
    return _completed(command.schema, given, command.schema.defaults(deciding))


def _require_whole_lists(given: Given) -> None:
    """The other items of a list would be the defaults', and not those that the run inherits."""
    for key in flatten(given if given.get("extend") else {"model": given.get("model")}):
        whole, _, place = key.rpartition(".")
        if place.isdecimal() and isinstance(TrainSettings.plain().get(whole), tuple):
            raise InputError(f"{key}: with init or extend, give the whole list, as {whole}=[...]")


def _completed(schema: type[Settings], given: Given, defaults: Mapping[str, Any]) -> Given:
    """With the defaults that must come along: a player's name, and the rest of a list or a dictionary."""
    values = dict(given)
    for key, kind in field_types(schema).items():
        value, default = given.get(key), defaults.get(key)
        if not isinstance(value, dict):
            continue
        if is_group(kind):
            values[key] = _completed(kind, value, defaults[key])
        elif get_origin(kind) is dict:
            values[key] = as_patch(value)
        elif isinstance(default, dict):
            values[key] = {"name": default["name"], **value}
        elif isinstance(default, list) and value.keys() <= set(map(str, range(len(default)))):  # as in hidden.0=32
            values[key] = [value.get(str(place), item) for place, item in enumerate(default)]
    return values


def _default(name: str, key: str, *, _root_: DictConfig) -> Any:
    """What a key that was not given will be, with the game, optimiser and players that were."""
    schema, given = COMMANDS[name].schema, _without_placeholders(_root_)
    known = {key: value for key, value in flatten(given).items() if "${" not in str(value) and key in schema.plain()}
    known = merged({}, known | ({"game": _root_.game} if "game" in given else {}))
    inherits = known.get("init") or known.get("extend")
    defaults = finished(TrainSettings.from_dict(known)).settings.to_dict() if inherits else schema.defaults(known)
    for group in PLAYER_GROUPS:
        if isinstance(given.get(group), dict) and given[group].get("name") in PLAYERS:
            defaults[group] = PLAYERS[given[group]["name"]]().to_dict()
    return flatten(defaults).get(key)


OmegaConf.register_new_resolver("default", _default, replace=True)
OmegaConf.register_new_resolver("folder", lambda out: str(user_path(out or ".")), replace=True)


def _without_placeholders(config: DictConfig) -> dict[str, Any]:
    def kept(values: dict[str, Any]) -> dict[str, Any]:
        given: dict[str, Any] = {}
        for key, value in values.items():
            if isinstance(value, dict) and value:
                given |= {key: within} if (within := kept(value)) else {}
            elif not str(value).startswith(_PLACEHOLDER):
                given[key] = value
        return given

    return kept(cast(dict[str, Any], OmegaConf.to_container(config)))


def _shaped_like(given: Mapping[str, Any], whole: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _shaped_like(item, whole[key]) if isinstance(item, dict) else whole[key] for key, item in given.items()
    }
