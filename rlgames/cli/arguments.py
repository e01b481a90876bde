"""Turn a command line as people type it into one that Hydra's parser takes."""

import re
from dataclasses import dataclass

from hydra.core.override_parser.types import Quote, QuotedString

from rlgames.errors import InputError

_MULTIRUN = ("-m", "--multirun")
_FLAGS_WITH_VALUE = ("--cfg", "-c", "--package", "-p", "--config-dir", "-cd", "--config-name", "-cn", "--config-path")
_TEXT_KEYS = ("out", "resume", "checkpoint", "judge", "position", "positions", "program")  # may hold any character
_GROUPS = ("player", "opponent", "experiment")
_NAME = re.compile(r"(?!(null|true|false|nan|inf)$)[a-z_]", re.IGNORECASE)
_TRAINING_BUDGETS = {"games": "minutes", "minutes": "games"}
_SEARCH_BUDGETS = {"seconds": "simulations"}  # no shipped config searches by seconds


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


@dataclass(frozen=True)
class Arguments:
    flags: list[str]
    overrides: list[str]

    @classmethod
    def parse(cls, words: list[str]) -> "Arguments":
        flags: list[str] = []
        overrides: list[str] = []
        for previous, word in zip(["", *words], words, strict=False):
            (flags if word.startswith("-") or previous in _FLAGS_WITH_VALUE else overrides).append(word)
        multirun = any(flag in _MULTIRUN for flag in flags)
        return cls(flags, [_quoted(override, multirun) for override in overrides])

    @property
    def multirun(self) -> bool:
        return any(flag in _MULTIRUN for flag in self.flags)

    def cleared_budgets(self, trains: bool) -> list[str]:
        """Overrides that clear the preset's budget where the command line gives the other kind."""
        named, cleared = {key_of(override) for override in self.overrides}, []
        for override in self.overrides:
            group, dot, key = key_of(override).rpartition(".")
            other = (_SEARCH_BUDGETS if group else _TRAINING_BUDGETS if trains else {}).get(key)
            if other and not override.endswith("=null") and group + dot + other not in named:
                cleared.append(f"++{group}{dot}{other}=null")
        return cleared


def quote(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _quoted(override: str, multirun: bool) -> str:
    key, equals, value = override.partition("=")
    if equals and key_of(key) in _GROUPS and not _NAME.match(value):
        raise InputError(f"{key}: must be a name, not {value!r}")
    if not equals or key_of(key).rpartition(".")[2] not in _TEXT_KEYS or value == "null" or value[:1] in ("'", '"'):
        return override
    choices = value.split(",") if multirun and key != "out" else [value]
    return f"{key}={','.join(map(quote, choices))}"
