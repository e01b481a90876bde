"""From Hydra's config to the keys that the user gave, on the command line or in a preset.

The config has every key, but no values: each starts as `${default:COMMAND,KEY}`, so anything else was given.
That placeholder is resolved only where an interpolation of the user's names the key.
"""

from collections.abc import Collection, Mapping
from importlib import import_module
from typing import Any, cast, get_origin

from omegaconf import DictConfig, OmegaConf

from rlgames.cli.reference import is_group, is_player
from rlgames.errors import InputError
from rlgames.players.player import PLAYERS
from rlgames.settings import SettingError, Settings, field_types, flatten, merged

_PLACEHOLDER = "${default:"


def blank_config(command: str, defaults: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """With the keys of `defaults`."""
    return {
        key: blank_config(command, value, f"{prefix}{key}.")
        if isinstance(value, dict) and value
        else f"{_PLACEHOLDER}{command},{prefix}{key}}}"
        for key, value in defaults.items()
    }


def given_values(config: DictConfig) -> dict[str, Any]:
    given = _without_placeholders(config)
    if not any("${" in str(value) for value in flatten(given).values()):
        return given
    return _shaped_like(given, cast(dict[str, Any], OmegaConf.to_container(config, resolve=True)))


def completed(
    schema: type[Settings], given: Mapping[str, Any], defaults: Mapping[str, Any], deleted: Collection[str] = ()
) -> dict[str, Any]:
    """With the defaults that must come along: a player's name, and the rest of a list or of `eval.players`.

    The `deleted` keys are then taken out.
    """
    values = dict(given)
    for key, kind in field_types(schema).items():
        within = _below(key, deleted)
        value, default = values.get(key, {} if within else None), defaults.get(key)
        if key in deleted:
            values.pop(key, None)
        elif not isinstance(value, Mapping):
            continue
        elif is_group(kind):
            values[key] = completed(kind, value, default or {}, within)
        elif is_player(kind):
            values[key] = _without({"name": default["name"], **value} if default else value, within)
        elif get_origin(kind) is dict:
            values[key] = _without(merged(default, value) if default else value, within)
        elif isinstance(default, list) and value.keys() <= set(map(str, range(len(default)))):  # as in hidden.0=32
            values[key] = [value.get(str(place), item) for place, item in enumerate(default)]
    return values


def require_known_key(schema: type[Settings], key: str, players: Mapping[str, list[str]]) -> None:
    """So that a sweep fails before its first job. `players` holds, by key, the names that the command line gives."""
    first, _, rest = key.partition(".")
    if first not in field_types(schema):
        raise SettingError(first, f"there is no such key. {schema.hint(first)}")
    try:
        if rest and is_group(kind := field_types(schema)[first]):
            require_known_key(kind, rest, {})
    except SettingError as error:
        raise error.under(first) from None
    for name in players.get(first, ()):
        try:
            if rest not in ("", "name") and name in PLAYERS:
                require_known_key(PLAYERS[name], rest, {})
        except SettingError as error:
            choice = f"with {first}={name}, " if len(players[first]) > 1 else ""
            raise InputError(f"{choice}{error.under(first)}") from None


def _default(command: str, key: str, *, _root_: DictConfig) -> Any:
    """What a key that was not given will be, with the game, optimiser and players that were."""
    schema, given = import_module(f"rlgames.cli.{command}").COMMAND.schema, _without_placeholders(_root_)
    defaults = schema.defaults(given | ({"game": _root_.game} if "game" in given else {}))
    for name, kind in field_types(schema).items():
        if is_player(kind) and isinstance(given.get(name), dict) and given[name].get("name") in PLAYERS:
            defaults[name] = PLAYERS[given[name]["name"]]().to_dict()
    return flatten(defaults).get(key)


OmegaConf.register_new_resolver("default", _default, replace=True)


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


def _below(key: str, dotted: Collection[str]) -> list[str]:
    return [name.removeprefix(f"{key}.") for name in dotted if name.startswith(f"{key}.")]


def _without(values: Mapping[str, Any], deleted: Collection[str]) -> dict[str, Any]:
    kept = {key: value for key, value in values.items() if key not in deleted}
    return {
        key: _without(item, _below(key, deleted)) if isinstance(item, Mapping) else item for key, item in kept.items()
    }
