"""`train` under a launcher such as torchrun. Rank 0 runs the command, and the others read only its names of code."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException

from rlgames import api
from rlgames.cli.arguments import Arguments, key_of
from rlgames.cli.given import given_values
from rlgames.cli.groups import groups_of, register_command
from rlgames.cli.hydra_run import run_hydra
from rlgames.cli.train import COMMAND
from rlgames.errors import InputError
from rlgames.launch import Launch
from rlgames.own_code import is_own
from rlgames.settings import field_types, flatten

_NAMING_KEYS = ("game", "algorithm", "encoding", "body", "name", "code", "opponent", "program", "trust")
_CONFIG_FLAGS = ("--config-dir", "-cd", "--config-name", "-cn", "--config-path", "-cp")
# Rank 0 reports a mistake in the words. A preset that only it has leaves the others without the names in it.
_MISTAKES = (InputError, HydraException, OmegaConfBaseException, yaml.YAMLError)


def train_across_ranks(words: list[str], launch: Launch) -> None:
    api.across_ranks(lambda: COMMAND.launch(words), trust=named_code(words) if launch.rank else ())


def named_code(words: list[str]) -> set[str]:
    """The values of the keys that can name code or a program: in these words, and in the presets that they choose."""
    names: set[str] = set()
    for given in (*_typed(words), *_presets(words)):
        for key, value in flatten(given).items():
            *parents, last = key.split(".")
            if last in _NAMING_KEYS and "options" not in parents:
                texts = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
                names |= {text for text in texts if is_own(text) or last == "program"}
    return names


def _typed(words: list[str]) -> Iterator[Mapping[str, Any]]:
    """Each word by itself, and in a sweep each of its choices."""
    keys, groups = field_types(COMMAND.schema), groups_of(COMMAND.schema)
    for word in (word for word in words if "=" in word and not word.startswith(("-", "hydra"))):
        with suppress(*_MISTAKES):
            (override,) = Arguments.parse([word, "--multirun"], keys, groups, None).overrides or [word]
            parsed = OverridesParser.create().parse_override(override)
            if parsed.is_choice_sweep():
                choices = list(parsed.sweep_iterator())
                yield from ({key_of(word): getattr(each, "text", each)} for each in choices)
            else:
                yield {key_of(word): parsed.value()}


def _presets(words: list[str]) -> list[Mapping[str, Any]]:
    """The values of each preset that the words choose, and of any config that their flags name."""
    keys, groups = field_types(COMMAND.schema), groups_of(COMMAND.schema)
    composed: list[Mapping[str, Any]] = []
    with suppress(*_MISTAKES):
        arguments = Arguments.parse(words, keys, groups, None)
        register_command(COMMAND.name, COMMAND.schema, True)
        chosen = [word for word in arguments.overrides if key_of(word).split(".")[0] not in (*keys, "resume")]
        choices = [
            f"{key}={choice}"
            for key, _, values in (word.partition("=") for word in chosen if not key_of(word).startswith("hydra"))
            for choice in values.split(",")
        ]
        pairs = zip(["", *arguments.flags], arguments.flags, strict=False)
        flags = [word for before, word in pairs if before in _CONFIG_FLAGS or word.startswith(_CONFIG_FLAGS)]
        for overrides in ([], *([choice] for choice in choices)):
            with suppress(*_MISTAKES):
                run_hydra(COMMAND.name, [*flags, *overrides], lambda config: composed.append(given_values(config)))
    return composed
