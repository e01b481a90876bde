"""Turn a command line as people type it into one that Hydra's parser takes."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from hydra.core.override_parser.types import Quote, QuotedString

from rlgames.cli.groups import OTHER_BUDGET, register_experiment, register_own_player
from rlgames.errors import InputError
from rlgames.own_code import is_own
from rlgames.paths import user_path

_MULTIRUN = ("-m", "--multirun")
_OWN_CONFIGS = ("--config-dir", "-cd", "--config-name", "-cn", "--config-path", "-cp")
_FLAGS_WITH_VALUE = ("--cfg", "-c", "--package", "-p", *_OWN_CONFIGS)
_INFO_PARTS = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")
# These keys may hold any character.
_TEXT_KEYS = (
    *("out", "resume", "checkpoint", "judge", "position", "positions", "program", "init", "export", "cluster"),
    *("starts", "tag", "extend", "baseline", "anchor", "match_equities"),
)
_CODE_KEYS = ("game", "algorithm", "encoding", "body", "name", "code", "opponent")
_SHOW, _PACKAGE = re.compile(r"(?:^| )(?:--cfg[ =]|-c )job\b"), re.compile(r"(?:^| )(?:--package[ =]|-p )(\S+)")
_NAME = re.compile(r"(?!(null|true|false|nan|inf)$)[a-z_]", re.IGNORECASE)
_SEARCH_BUDGETS = {"seconds": "simulations"}  # the reverse needs the composed config, as not every player has `seconds`


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


@dataclass(frozen=True)
class Arguments:
    flags: list[str]
    overrides: list[str]  # each may also add its key, since the settings know better than Hydra which there are
    deleted: list[str]  # the keys after a ~

    @classmethod
    def parse(cls, words: list[str], keys: Collection[str], groups: Collection[str], positional: str | None) -> Self:
        """Words that set none of the command's `keys` are the values of its key `positional`, if it has one."""
        flags: list[str] = []
        overrides: list[str] = []
        for previous, word in zip(["", *words], words, strict=False):
            (flags if word.startswith("-") or _is_flags_value(previous, word) else overrides).append(word)
        multirun = any(flag in _MULTIRUN for flag in flags)
        if multirun and {"--cfg", "-c", "--info", "-i"} & {flag.partition("=")[0] for flag in flags}:
            raise InputError("--cfg and --info show one run's config. Leave out --multirun, and give one value a key.")
        values = [word for word in overrides if positional and _is_value(word, keys)]
        deletions = [word for word in overrides if word.startswith("~") and _is_setting(key_of(word), keys, groups)]
        overrides = _with_named_opponent([word for word in overrides if word not in (*values, *deletions)])
        has_own_configs = bool(
            set(_OWN_CONFIGS) & {flag.partition("=")[0] for flag in flags}
        )  # and so maybe own groups
        overrides = [
            word
            if has_own_configs and key_of(word).split(".")[0] not in (*keys, *groups)
            else _fixed(word, groups, multirun)
            for word in overrides
        ]
        if values:
            overrides.append(f"{positional}=[{','.join(map(quote, values))}]")
        return cls(flags, overrides, [key_of(word) for word in deletions if word not in values])

    @property
    def shown_package(self) -> str | None:
        """With `--cfg job`, the part of the config to show: empty for all of it. We fill in the defaults for that."""
        flags = " ".join(self.flags)
        if not _SHOW.search(flags):
            return None
        return found[1] if (found := _PACKAGE.search(flags)) else ""

    @property
    def flags_for_hydra(self) -> list[str]:
        if self.shown_package is None:
            return self.flags
        words, kept = iter(self.flags), []
        for word in words:
            if word in ("--cfg", "-c", "--package", "-p"):
                next(words, None)
            elif word.partition("=")[0] not in ("--cfg", "--package", "--resolve"):
                kept.append(word)
        return kept

    @property
    def multirun(self) -> bool:
        return any(flag in _MULTIRUN for flag in self.flags)

    def cleared_budgets(self, trains: bool) -> list[str]:
        """Overrides that clear the preset's budget where the command line gives the other kind."""
        named, cleared = {key_of(override) for override in self.overrides}, []
        for override in self.overrides:
            group, dot, key = key_of(override).rpartition(".")
            other = (_SEARCH_BUDGETS if group else OTHER_BUDGET if trains else {}).get(key)
            if other and not override.endswith("=null") and group + dot + other not in named:
                cleared.append(f"++{group}{dot}{other}=null")
        return cleared


def quote(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _is_flags_value(flag: str, word: str) -> bool:
    return flag in _FLAGS_WITH_VALUE or (flag in ("--info", "-i") and word in _INFO_PARTS)


def _is_value(word: str, keys: Collection[str]) -> bool:
    """A sweep's folders have "=" in their names."""
    return (
        "=" not in word
        or "/" in key_of(word).removeprefix("hydra/")
        or (key_of(word) not in keys and user_path(word).exists())
    )


def _is_setting(key: str, keys: Collection[str], groups: Collection[str]) -> bool:
    return key.split(".")[0] in keys and key not in groups


def _with_named_opponent(overrides: list[str]) -> list[str]:
    """Beside keys of its own, as in `td.opponent=mcts td.opponent.simulations=20`, the opponent's name is one too."""
    if not any(key_of(word).startswith("td.opponent.") for word in overrides):
        return overrides
    return [re.sub(r"^\+*td\.opponent=(?!\{|null)", "td.opponent.name=", word) for word in overrides]


def _fixed(override: str, groups: Collection[str], multirun: bool) -> str:
    key, equals, value = override.partition("=")
    *parents, last = key_of(key).split(".")
    if not equals or key.startswith("~") or key_of(key).startswith("hydra"):
        return override
    is_group = not parents and last in groups
    key = last if is_group else f"++{key_of(key)}"
    if "options" in (*parents, last):  # they are a user's own
        return f"{key}={value}"
    is_pasted = "\n" in value or "\r" in value  # the commas in the lines around an ID separate no choices
    choices = value.split(",") if multirun and key != "out" and not is_pasted else [value]
    if is_group:
        return f"{key}={','.join(_group_choice(last, choice) for choice in choices)}"
    if value == "null" or value[:1] in ("'", '"'):
        return f"{key}={value}"
    is_list = key == "++checkpoint" and re.fullmatch(r"\[[^\]]*\]", value) and not user_path(value).exists()
    if (last == "trust" or is_list) and not {"'", '"'} & set(value):
        return f"{key}=[{','.join(quote(name.strip()) for name in value.strip('[]').split(',') if name.strip())}]"
    if is_list:
        return f"{key}={value}"
    if last in _TEXT_KEYS or (last in _CODE_KEYS and ".py:" in value.lower()):
        return f"{key}={','.join(choice if choice == 'null' else quote(choice) for choice in choices)}"
    return f"{key}={value}"


def _group_choice(group: str, choice: str) -> str:
    if group == "experiment" and choice.lower().endswith((".yaml", ".yml")):
        return register_experiment(choice)
    if group != "experiment" and is_own(choice):
        return register_own_player(choice, group)
    if not _NAME.match(choice):
        raise InputError(f"{group}: must be a name, not {choice!r}")
    return choice
