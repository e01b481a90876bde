"""What every command shares: Hydra composes its config, and the schema checks it."""

import argparse
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, fields
from importlib import import_module
from importlib.resources import files
from typing import Any, cast

import hydra
import yaml
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from rlgames.cli.arguments import Arguments, key_of, quote
from rlgames.cli.groups import register_players
from rlgames.cli.sweep import Sweep, is_finished_or_cleared
from rlgames.errors import InputError, suggest
from rlgames.folders import fresh_folder
from rlgames.paths import user_path
from rlgames.players.player import PLAYERS
from rlgames.settings import RunSettings, flatten, merged

CONFIGS = "rlgames._configs"

OmegaConf.register_new_resolver("folder", lambda out: str(user_path(out or ".")), replace=True)


@dataclass(frozen=True)
class Command:
    """Calls the function of its name in `rlgames.api`."""

    name: str
    description: str
    schema: type[RunSettings]
    resume: str | None = None  # the name of the function that resumes it
    positional: str | None = None  # the key that takes the words which are not key=value
    default_by_game: str | None = None  # the player that is mcts by default where the game is not backgammon

    def launch(self, words: list[str]) -> None:
        arguments = Arguments.parse(words, [field.name for field in fields(self.schema)], self.positional)
        if {"--help", "-h"} & set(arguments.flags):
            print(self._help())
            return
        register_players()
        overrides = arguments.overrides + arguments.cleared_budgets(hasattr(self.schema, "minutes"))
        given_values = {key_of(override): override.partition("=")[2] for override in overrides}
        if self.default_by_game not in (None, *given_values) and given_values.get("game", "backgammon") != "backgammon":
            overrides.insert(0, f"{self.default_by_game}=mcts")
        composed: list[tuple[DictConfig, list[str]]] = []
        try:
            parsed = OverridesParser.create().parse_overrides(overrides)
            sweep = Sweep([override.key_or_group for override in parsed if override.is_sweep_override()])
            if arguments.multirun and not {"out", "resume"} & given_values.keys():
                overrides.append(f"out={quote(str(fresh_folder(self.name)))}")
            with _hydra_process([f"rlgames {self.name}", *arguments.flags, *overrides]):
                main = hydra.main(f"pkg://{CONFIGS}", self.name, version_base="1.3")
                if arguments.multirun:
                    main(lambda config: self._sweep_job(config, sweep))()
                else:  # Hydra adds a line of its own to an error from inside a job, so it only composes
                    main(lambda config: composed.append((config, HydraConfig.get().overrides.task)))()
            for config, given in composed:
                self._run(_plain(config), given)
        except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
            raise InputError(self._explain(error, overrides)) from None

    def _run(self, values: dict[str, Any], given: list[str]) -> None:
        named = {key_of(override) for override in given}
        for other in (key.removesuffix("simulations") + "seconds" for key in named if key.endswith(".simulations")):
            if other not in named and flatten(values).get(other) is not None:
                values = merged(values, {other: None})
        if self.resume and values["resume"] is not None:
            _call(self.resume, str(values["resume"]), self._chosen(values, given))
            return
        if values.get("init") is not None and not any(key.startswith("model.") for key in self._chosen(values, given)):
            del values["model"]  # so that `init` decides it
        _call(self.name, self._settings(values))

    def _sweep_job(self, config: DictConfig, sweep: Sweep) -> None:
        values, given = _plain(config), HydraConfig.get().overrides.task
        name = sweep.job_name(HydraConfig.get().job.num, given)
        folder = user_path(values["out"] or ".") / name
        try:
            if values.get("resume"):
                self._run(values, given)
            elif not sweep.was_started(folder) or not (self.resume or is_finished_or_cleared(folder)):
                self._run(values | {"out": folder}, given)
            elif self.resume:
                self._run(values | {"out": folder, "resume": folder}, given)
        except Exception as error:
            print(f"rlgames: {name} failed, and the sweep goes on: {error}", file=sys.stderr)
            raise

    def _settings(self, values: dict[str, Any]) -> RunSettings:
        return self.schema.from_dict(
            {key: value for key, value in values.items() if not self.resume or key != "resume"}
        )

    def _chosen(self, values: dict[str, Any], given: list[str]) -> dict[str, Any]:
        """For a resumed run: the settings that the command line or a preset gave, by dotted key."""
        defaults = flatten(self._composed([]))
        named = tuple(f"{key_of(override)}." for override in given)
        return {
            key: value
            for key, value in flatten(values).items()
            if key != "resume" and (f"{key}.".startswith(named) or defaults.get(key) != value)
        }

    def _composed(self, overrides: list[str]) -> dict[str, Any]:
        """A config as plain values, with `???` for those that have no default."""
        started = GlobalHydra.instance().is_initialized()
        with nullcontext() if started else hydra.initialize_config_module(CONFIGS, version_base="1.3"):
            return cast(dict[str, Any], OmegaConf.to_container(hydra.compose(self.name, overrides)))

    def _explain(self, error: Exception, overrides: list[str]) -> str:
        message = str(error).strip()
        if isinstance(error, MissingConfigException) and error.options:
            group, _, choice = str(error.missing_cfg_file).rpartition("/")
            if group == "hydra/launcher" and (extra := choice.partition("_")[0]) in ("joblib", "submitit"):
                return f"{group}: {choice} is not installed. Install rlgames with its extra [{extra}]."
            return f"{group}: there is no {group} {choice!r}. {suggest(choice, error.options)}"
        if isinstance(error, MissingMandatoryValue):
            return f"{error.full_key}: needs a value"
        if isinstance(error, OverrideParseException):
            return f"cannot read {error.override!r}. Write key=value, and put quotes round a value with odd characters."
        if found := re.match(r"Could not override '(\w+)'\. No match in the defaults list", message):
            return f"{found[1]}: there is no such key. {self.schema.hint(found[1])}"
        if found := re.match(r"Could not override '([^']+)'\.\s+To append", message):
            return self._unknown_key(found[1], overrides)
        if found := re.match(r"Ambiguous value for argument '(.*)'", message):
            return f"{found[1]} has several values. Write a list as [a,b], or add --multirun to try each."
        cause = f": {str(error.__cause__).splitlines()[0]}" if error.__cause__ else ""
        return " ".join(message.split("\n\n")[0].split()) + cause

    def _unknown_key(self, key: str, overrides: list[str]) -> str:
        """Let the schema say what is wrong with a key, since it knows the right ones."""
        groups = [word for word in overrides if key_of(word) in ("player", "opponent") and "," not in word]
        try:
            self._settings(self._composed([*groups, f"++{key}=null"]) | {"seed": 0})
        except (InputError, HydraException, OmegaConfBaseException) as error:
            if "no such key" in str(error):
                return str(error)
        return f"{key}: there is no such key. To add one, write +{key}=..."

    def _help(self) -> str:
        """The description, and the config files without their first paragraph, which is for Hydra."""
        texts = ((files(CONFIGS) / f"{name}.yaml").read_text(encoding="utf-8") for name in (self.name, "run"))
        folders = "FOLDER... " if self.positional else ""
        sections = [
            f"usage: rlgames {self.name} {folders}[key=value ...] [--multirun] [--cfg job]",
            self.description.strip(),
            "Keys, with their defaults:",
            *(text.partition("\n\n")[2].rstrip() for text in texts),
            "\n".join(["Players, with their settings:", *_player_lines()]),
        ]
        return "\n\n".join(sections)


def _call(function: str, *arguments: object) -> None:
    """Numba and torch load only here, after the settings have been checked."""
    getattr(import_module("rlgames.api"), function)(*arguments)


def _plain(config: DictConfig) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))


def _player_lines() -> Iterator[str]:
    for name, player in PLAYERS.items():
        settings = (f"{key}={'null' if value is None else value}" for key, value in player().to_dict().items())
        yield f"  {name:<13}{' '.join(list(settings)[1:]).lower()}".rstrip()


@contextmanager
def _hydra_process(argv: list[str]) -> Iterator[None]:
    """Give Hydra its command line, and have it raise its errors and not print them."""
    # From Python 3.14, argparse rejects the lazy help text of one of Hydra's flags.
    argparse.ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    os.environ["HYDRA_FULL_ERROR"] = "1"
    before, sys.argv = sys.argv, argv
    try:
        yield
    finally:
        sys.argv = before
