"""From Hydra's config to the keys that the user gave, on the command line or in a preset.

The config has every key, but no defaults: each key starts as `???`, so whatever has a value was given.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, cast, get_origin

from omegaconf import MISSING, DictConfig, OmegaConf

from rlgames.cli.reference import is_group, is_player
from rlgames.errors import InputError
from rlgames.players.player import PLAYERS
from rlgames.settings import SettingError, Settings, field_types, flatten, merged


def blank_config(schema: type[Settings]) -> dict[str, Any]:
    def blank(value: Any) -> Any:
        return {key: blank(item) for key, item in value.items()} if isinstance(value, dict) and value else MISSING

    defaults = schema.defaults({})
    return {key: MISSING if is_player(kind) else blank(defaults.get(key)) for key, kind in field_types(schema).items()}


def given_values(schema: type[Settings], config: DictConfig) -> dict[str, Any]:
    """An interpolation may also name a key that was left at its default."""
    given = _with_values(cast(dict[str, Any], OmegaConf.to_container(config)))
    if not any("${" in str(value) for value in flatten(given).values()):
        return given
    resolved: dict[str, Any] = {}
    for _ in range(2):  # the defaults depend on the given keys, which may be interpolations too
        whole = OmegaConf.merge(_defaults_with_players(schema, resolved, given), given)
        resolved = _shaped_like(given, cast(dict[str, Any], OmegaConf.to_container(whole, resolve=True)))
    return resolved


def completed(
    schema: type[Settings], given: Mapping[str, Any], defaults: Mapping[str, Any], deleted: Collection[str] = ()
) -> dict[str, Any]:
    """With the defaults that must come along: a player's name, and the other entries of a table such as `eval.players`.

    The `deleted` keys are then taken out.
    """
    values = dict(given)
    for key, kind in field_types(schema).items():
        within = [name.removeprefix(f"{key}.") for name in deleted if name.startswith(f"{key}.")]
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


def _with_values(config: dict[str, Any]) -> dict[str, Any]:
    kept = {}
    for key, value in config.items():
        if isinstance(value, dict) and value:
            if within := _with_values(value):
                kept[key] = within
        elif value != MISSING:
            kept[key] = value
    return kept


def _defaults_with_players(
    schema: type[Settings], resolved: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    defaults = schema.defaults(resolved)
    for key, kind in field_types(schema).items():
        with suppress(KeyError, TypeError):  # it was not given a known name
            if is_player(kind):
                defaults[key] = PLAYERS[given[key]["name"]]().to_dict()
    return defaults


def _shaped_like(given: Mapping[str, Any], whole: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _shaped_like(item, whole[key]) if isinstance(item, dict) else whole[key] for key, item in given.items()
    }


def _without(values: Mapping[str, Any], deleted: Collection[str]) -> dict[str, Any]:
    kept = {key: value for key, value in values.items() if key not in deleted}
    for key, value in kept.items():
        if isinstance(value, Mapping):
            kept[key] = _without(
                value, [name.removeprefix(f"{key}.") for name in deleted if name.startswith(f"{key}.")]
            )
    return kept
