"""Turn a command line as people type it into one that Hydra's parser takes."""

from dataclasses import dataclass

from hydra.core.override_parser.types import Quote, QuotedString

_MULTIRUN = ("-m", "--multirun")
_FLAGS_WITH_VALUE = ("--cfg", "-c", "--package", "-p", "--config-dir", "-cd", "--config-name", "-cn", "--config-path")
_TEXT_KEYS = ("out", "resume", "checkpoint")  # paths and the like, which may hold any character
_BUDGETS = (("games", "minutes"),)  # either replaces the preset's other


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

    def cleared_budgets(self, has_budget: bool) -> list[str]:
        """Overrides that clear the preset's budget where the command line gives the other kind."""
        given = {key_of(override) for override in self.overrides if not override.endswith("=null")}
        named = {key_of(override) for override in self.overrides}
        pairs = [pair[::order] for pair in _BUDGETS for order in (1, -1)] if has_budget else []
        return [f"{other}=null" for key, other in pairs if key in given and other not in named]


def quote(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _quoted(override: str, multirun: bool) -> str:
    key, equals, value = override.partition("=")
    if not equals or key_of(key).rpartition(".")[2] not in _TEXT_KEYS or value == "null" or value[:1] in ("'", '"'):
        return override
    choices = value.split(",") if multirun and key != "out" else [value]
    return f"{key}={','.join(map(quote, choices))}"
