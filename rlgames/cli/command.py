"""What every command shares: Hydra composes its config, and the schema checks it."""

import argparse
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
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
from rlgames.cli.groups import left_to_jobs, register_players
from rlgames.cli.sweep import Sweep, SweepJob, is_from_first_release, skip_notice
from rlgames.cli.workers import saving_workers, stoppable_job
from rlgames.errors import InputError, cause_of, suggest
from rlgames.folders import CONFIG, clear_start, fresh_folder, is_finished, read_config
from rlgames.own_code import exit_as_error
from rlgames.paths import user_path
from rlgames.players.player import PLAYERS
from rlgames.reporting.output import guarded_output
from rlgames.reporting.terminal import program
from rlgames.settings import RunSettings, changes_between, flatten, merged
from rlgames.signals import is_from_signal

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
        try:
            if arguments.multirun:
                self._sweep(words, arguments.flags, overrides)
            else:  # Hydra adds a line of its own to an error from inside a job, so it only composes
                composed: list[tuple[DictConfig, list[str]]] = []
                self._hydra(
                    [*arguments.flags, *overrides],
                    lambda config: composed.append((config, HydraConfig.get().overrides.task)),
                )
                for config, given in composed:
                    self._run(self._values(config, given), given)
        except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
            raise InputError(self._explain(error, overrides)) from None

    def _hydra(self, words: list[str], task: Callable[[DictConfig], None]) -> None:
        with _hydra_process([f"rlgames {self.name}", *words]):
            hydra.main(f"pkg://{CONFIGS}", self.name, version_base="1.3")(task)()

    def _values(self, config: DictConfig, given: list[str]) -> dict[str, Any]:
        """One run's config, without what yields to the keys that were given."""
        values, named = _plain(config), {key_of(override) for override in given}
        for other in (key.removesuffix("simulations") + "seconds" for key in named if key.endswith(".simulations")):
            if other not in named and flatten(values).get(other) is not None:
                values = merged(values, {other: None})
        if values.get("init") is not None and not any(key.startswith("model.") for key in self._chosen(values, given)):
            del values["model"]  # so that `init` decides it
        return values

    def _run(self, values: dict[str, Any], given: list[str]) -> None:
        if self.resume and values["resume"] is not None:
            _call(self.resume, str(values["resume"]), self._chosen(values, given))
        else:
            _call(self.name, self._settings(values))

    def _sweep(self, words: list[str], flags: list[str], overrides: list[str]) -> None:
        parsed = OverridesParser.create().parse_overrides(overrides)
        sweep = Sweep([override.key_or_group for override in parsed if override.is_sweep_override()])
        given = {override.key_or_group: override.value() for override in parsed}
        overrides = left_to_jobs(parsed)
        again = f"{program('rlgames')} {self.name} {shlex.join(words)}"
        if given.get("out") is None and given.get("resume") is None:
            out = fresh_folder(self.name)
            overrides.append(f"out={quote(str(out))}")
            again += f" {shlex.quote(f'out={out}')}"
            print(f"If this sweep is stopped, go on with: {again}", flush=True)
        try:
            with saving_workers() if given.get("hydra/launcher") == "joblib" else nullcontext():
                self._hydra([*flags, *overrides], lambda config: self._sweep_job(config, sweep))
        except (KeyboardInterrupt, SystemExit) as stop:
            if is_from_signal(stop) or isinstance(stop, KeyboardInterrupt):
                print(f"Go on with the whole sweep: {again}")
            raise

    def _sweep_job(self, config: DictConfig, sweep: Sweep) -> None:
        """A launcher may call this in another process."""
        number, given = HydraConfig.get().job.num, HydraConfig.get().overrides.task
        name = sweep.job_name(number, given)
        with guarded_output(), stoppable_job():
            try:
                values = self._values(config, given)
                if values.get("resume"):
                    self._run(values, given)
                else:
                    self._go_on(values, sweep, number, name)
            except Exception as error:
                print(f"rlgames: {name} failed, and the sweep goes on: {cause_of(error)}", file=sys.stderr)
                raise

    def _go_on(self, values: dict[str, Any], sweep: Sweep, number: int, name: str) -> None:
        """Start a job, resume it or skip it, according to what the sweep's folder holds."""
        out = user_path(values["out"])
        if self.name == "train" and is_from_first_release(out):
            values = self._with_fixed_defaults(values)
        self._settings(values)  # a mistake is reported as such, and not as a difference from some folder

        def resolve(config: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
            stored = self.schema.from_dict(config).to_dict()
            from_init = {"model": stored["model"]} if "model" in stored.keys() - values.keys() else {}
            return stored, self._settings(values | from_init).to_dict()

        job = SweepJob(number, name, bool(self.resume), resolve)
        folder = sweep.claim(out, job)
        if not (folder / CONFIG).exists():
            _call(self.name, self._settings(values | {"out": folder}))
        elif is_finished(folder):
            print(skip_notice(folder, job))
        elif self.resume:
            print(f"Resuming {folder}.")
            _call(self.resume, str(folder), resolve(read_config(folder))[1] | {"out": folder})
        else:
            print(f"Starting {folder} again, since {self.name} cannot resume.")
            clear_start(folder)
            _call(self.name, self._settings(values | {"out": folder}))

    def _with_fixed_defaults(self, values: dict[str, Any]) -> dict[str, Any]:
        """Give each key that the schema would choose to suit the others the value that it has when none is given."""
        flat, unset = flatten(values), flatten(self._composed([]))
        defaults = flatten(self._settings(self._composed([])).to_dict())
        fixed = {key: value for key, value in defaults.items() if unset.get(key, "") is flat.get(key, "") is None}
        before, after = (self._settings(each).to_dict() for each in (values, merged(values, fixed)))
        if changes := changes_between(after, before):
            print(f"The sweep keeps the defaults of the release that began it: {changes}.")
        return merged(values, fixed)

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
        group = key.partition(".")[0]
        players = {key_of(word): word.partition("=")[2].split(",") for word in overrides}.get(group, [])
        for choice in [[f"{group}={player}"] for player in players if group in ("player", "opponent")] or [[]]:
            try:
                self._settings(self._composed([*choice, f"++{key}=null"]) | {"seed": 0})
            except (InputError, HydraException, OmegaConfBaseException) as error:
                if "no such key" in str(error):
                    return f"with {choice[0]}, {error}" if len(players) > 1 and choice else str(error)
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
    with exit_as_error():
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
