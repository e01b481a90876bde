"""Settings are frozen dataclasses that check their own fields, whether they come from Python or from a config."""

import json
import os
import types
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from importlib.resources import files
from numbers import Real
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    TypeAlias,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

import yaml

from rlgames.errors import InputError, suggest
from rlgames.games import DEFAULT_GAME, game_config
from rlgames.own_code import is_own, name_of, trusted_name

_LARGEST = 1e300  # of numbers, whole or not, that count as finite
_ANY_GAME = files("rlgames._configs") / "any_game.yaml"
_type_hints = cache(get_type_hints)

Value = TypeVar("Value")


class SettingError(InputError):
    """One key has a wrong value."""

    def __str__(self) -> str:
        return ": ".join(filter(None, self.args))

    def under(self, parent: str) -> "SettingError":
        key, problem = self.args
        return SettingError(".".join(filter(None, (parent, key))), problem)


@dataclass(frozen=True)
class Between:
    """The inclusive limits of a number."""

    low: float
    high: float

    def convert(self, kind: type, value: Any) -> Any:
        number = _convert_scalar(kind, value)
        if not self.low <= number <= self.high:
            raise SettingError("", f"must be from {self.low:,} to {self.high:,}, not {value!r}")
        return number


@dataclass(frozen=True)
class OrOwn:
    """One of these names, or the name of a user's own code. In Python, the class or function itself will do."""

    names: tuple[str, ...] = ()

    def convert(self, kind: type, value: Any) -> str:
        name = name_of(value) if callable(value) else str(value)
        if name is None:
            raise SettingError("", f"{value!r} must be a class or function at the top level of its module")
        if name not in self.names and not is_own(name):
            hint = f" {suggest(name, self.names)}" if self.names else ""
            raise SettingError("", f"cannot be {value!r}.{hint} Name other code as FILE.py:NAME or MODULE:NAME.")
        return name


class OneOrSeveral:
    """Some text, or a list of texts. A list of one is that one."""

    def convert(self, kind: type, value: Any) -> str | tuple[str, ...]:
        texts = _convert(tuple[str, ...], value)
        if not texts or len(set(texts)) < len(texts):
            raise SettingError("", f"needs at least one name, and each only once, not {list(texts)}")
        return cast(str | tuple[str, ...], texts[0] if len(texts) == 1 else texts)


Code: TypeAlias = Annotated[str, OrOwn()]
Keywords: TypeAlias = dict[str, Any]  # keywords for a user's own code
Fraction: TypeAlias = Annotated[float, Between(0, 1)]
Seed: TypeAlias = Annotated[int, Between(0, 2**63 - 1)]
GameCount: TypeAlias = Annotated[int, Between(1, 10**10)]


def setting(default: Value, meaning: str = "") -> Value:
    """A field with its one default, and the words that `--help` and the config reference give it."""
    if isinstance(default, dict):
        return cast(Value, field(default_factory=lambda: deepcopy(default), metadata={"meaning": meaning}))
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Settings:
    """Converts each field to its annotated type, and then calls `check`."""

    aliases: ClassVar[Mapping[str, str]] = {}  # keys that people try, with the real ones
    code_keys: ClassVar[tuple[str, ...]] = ()  # keys that can name a user's own code

    def __new__(cls, *values: Any, **named: Any) -> Self:
        made, by_position = super().__new__(cls), [each.name for each in fields(cls) if not each.kw_only]
        vars(made)["_given"] = frozenset([*by_position[: len(values)], *named])
        return made

    def __post_init__(self) -> None:
        for key, kind in field_types(type(self)).items():
            object.__setattr__(self, key, _convert_key(key, kind, getattr(self, key)))
        self.check()

    def check(self) -> None:
        """Raise a `SettingError` if the fields do not fit together."""

    @property
    def given(self) -> frozenset[str]:
        """The keys that its maker gave, and did not leave at their defaults."""
        return cast(frozenset[str], vars(self)["_given"])

    def given_values(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.given}

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """With other values for the keys that were not given, which still count as not given."""
        filled = type(self)(**{**defaults, **self.given_values()})
        vars(filled)["_given"] = self.given
        return filled

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Each key's plain value where it is left out. That may depend on the `given` keys."""
        found = {}
        for each in fields(cls):
            factory = each.default_factory
            if isinstance(factory, type) and issubclass(factory, Settings):  # a group of keys
                found[each.name] = factory.defaults({})
            elif factory is not MISSING or each.default is not MISSING:
                found[each.name] = _plain(each.default if factory is MISSING else factory())
        return found

    @classmethod
    def from_value(cls, value: Any) -> Self:
        """As the value of another setting."""
        return value if isinstance(value, cls) else cls.from_dict(_mapping(value))

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        for key in values:
            if key not in field_types(cls):
                raise SettingError(str(key), f"there is no such key. {cls.hint(str(key))}")
        for each in fields(cls):
            if each.default is MISSING and each.default_factory is MISSING and each.name not in values:
                raise SettingError(each.name, "needs a value")
        return cls(**values)

    @classmethod
    def from_stored(cls, config: Mapping[str, Any]) -> Self:
        """From a run's folder, which may be older than some of the keys."""
        return cls.from_dict(config)

    @classmethod
    def hint(cls, key: str) -> str:
        """For a key that it does not have."""
        known = field_types(cls)
        return suggest(cls.aliases.get(key, key), known) if known else "There are no settings here."

    def to_dict(self) -> dict[str, Any]:
        """Plain values that `from_dict`, JSON and YAML accept."""
        return {each.name: _plain(getattr(self, each.name)) for each in fields(self)}

    def code_names(self) -> list[tuple[str, str]]:
        """Each dotted key that can name something to run, with its value."""
        found = []
        for each in fields(self):
            value = getattr(self, each.name)
            if each.name in self.code_keys and value is not None:
                found.append((each.name, value))
            for key, group in flatten({each.name: value}).items():
                if isinstance(group, Settings):
                    found += [(f"{key}.{inner}", name) for inner, name in group.code_names()]
        return found

    def code_named_in(self, given: Mapping[str, Any]) -> list[str]:
        """What `given` holds under the keys that name code here. Other text, such as a folder's name, is no code."""
        values, named = flatten(given), list[Any]()
        for key, _ in self.code_names():
            player = key.removesuffix(".code")  # a player's code also goes by the player's key, or its `name`
            for value in filter(None, map(values.get, {key, player, f"{player}.name"})):
                named += value if isinstance(value, list | tuple) else [value]
        return [name for name in named if isinstance(name, str)]

    def with_trusted_code(self, trusted: Collection[str]) -> Self:
        """Settings that were read from a file, with the user's names for any own code. Code not named is an error."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        for key, value in values.items():
            if key in self.code_keys and value is not None:
                values[key] = trusted_name(value, trusted)
            elif isinstance(value, Settings):
                values[key] = value.with_trusted_code(trusted)
            elif isinstance(value, dict):
                values[key] = {
                    k: v.with_trusted_code(trusted) if isinstance(v, Settings) else v for k, v in value.items()
                }
        return type(self)(**values)


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """The keys that all commands share."""

    seed: Seed = setting(0)
    threads: Annotated[int, Between(1, 1024)] | None = setting(None, "null is one for each core")
    out: str | None = setting(None, "a new or empty folder, or a sweep's parent folder; null makes one under runs/")
    device: str = setting("auto", "auto, cpu, cuda, or any torch device")
    evaluator: Literal["auto", "fused", "torch"] = setting("auto", "auto is fused wherever that can run")
    trust: tuple[Code, ...] = setting((), "own code, as FILE.py:NAME, that checkpoints and resumed folders may use")


@dataclass(frozen=True, kw_only=True)
class GameSettings(RunSettings):
    """Those of a command that plays a game."""

    code_keys: ClassVar[tuple[str, ...]] = ("game",)

    game: str = setting(DEFAULT_GAME, "a built-in game, or your own as FILE.py:NAME")


def game_defaults(game: str, command: str) -> dict[str, Any]:
    """The defaults that a game brings to a command, where they are not backgammon's."""
    if game == DEFAULT_GAME:
        return {}
    config = game_config(game)
    base = {} if config.get("like_backgammon") else yaml.safe_load(_ANY_GAME.read_bytes())
    return merged(base.get(command, {}), config.get(command, {}))


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested dictionaries as one, with dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def changes_between(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """The keys whose values differ, in words. It is empty if none does."""
    before, now = flatten(before), flatten(now)
    changed = (key for key in {**before, **now} if before.get(key) != now.get(key))
    return "; ".join(f"{key} is {before.get(key)}, not {now.get(key)}" for key in changed)


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, whose keys may be nested or dotted."""
    result = dict(base)
    for dotted, value in changes.items():
        key, _, rest = (dotted, "", "") if dotted in base else str(dotted).partition(".")  # a label may hold a dot
        value = {rest: value} if rest else value
        if isinstance(value, Mapping):
            value = merged(result[key] if isinstance(result.get(key), Mapping) else {}, value)
        result[key] = value
    return result


def field_types(schema: Any) -> dict[str, Any]:
    hints = _type_hints(schema, include_extras=True)
    return {each.name: hints[each.name] for each in fields(schema)}


def _plain(value: Any) -> Any:
    if isinstance(value, Settings):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, tuple) else value


def _convert_key(key: str, kind: Any, value: Any) -> Any:
    try:
        return _convert(kind, value)
    except SettingError as error:
        raise error.under(key) from None


def _convert(kind: Any, value: Any) -> Any:
    origin, args = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        return None if value is None else _convert(args[0], value)
    if origin is Annotated:
        return args[1].convert(args[0], value)
    if kind is Any:
        return _convert_option(value)
    if origin is Literal:
        if value not in args:
            raise SettingError("", f"cannot be {value!r}. {suggest(str(value), args)}")
        return value
    if origin is tuple:
        items = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
        return tuple(_convert(args[0], item) for item in items)
    if origin is dict:
        return {str(key): _convert_key(str(key), args[1], item) for key, item in _mapping(value).items()}
    if issubclass(kind, Settings):
        return kind.from_value(value)
    return _convert_scalar(kind, value)


def _convert_option(value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError):
        raise SettingError("", f"must be a number, text, true, false, null or a list, not {value!r}") from None


def _mapping(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise SettingError("", f"must be a group of keys, not {value!r}")
    return value


def _convert_scalar(kind: type, value: Any) -> Any:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and -_LARGEST < cast(float, value) < _LARGEST
    if kind is bool and isinstance(value, bool):
        return value
    if kind is int and is_number and value == int(value):
        return int(value)
    if kind is float and is_number:
        return float(value)
    if kind is str and value != "" and (isinstance(value, str | os.PathLike) or type(value) is int):
        return str(value)
    wanted = {bool: "true or false", int: "a whole number", float: "a finite number", str: "some text"}[kind]
    raise SettingError("", f"must be {wanted}, not {value!r}")
