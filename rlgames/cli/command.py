"""What every command shares: Hydra composes its config, and the schema checks it."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from typing import Any

import yaml
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import MISSING, DictConfig
from omegaconf.errors import OmegaConfBaseException

from rlgames.cli import calls
from rlgames.cli.arguments import Arguments, key_of, quote
from rlgames.cli.definition import Definition
from rlgames.cli.given import completed, given_values, require_known_key
from rlgames.cli.groups import groups_of, register_command
from rlgames.cli.help import help_text
from rlgames.cli.hydra_keys import in_our_words, name_unused_sweep_keys, with_hydra_folder
from rlgames.cli.hydra_run import before_sweep, explain, run_hydra
from rlgames.cli.sweep import Sweep
from rlgames.cli.sweep_job import objective_of, run_job
from rlgames.cli.sweep_plan import plan
from rlgames.cli.workers import saving_workers, stoppable_job
from rlgames.errors import InputError, cause_of
from rlgames.folders import fresh_folder
from rlgames.launch import folder_before_restart, note_folder
from rlgames.paths import user_path
from rlgames.reporting.output import guarded_output, say
from rlgames.reporting.terminal import program, shell_words
from rlgames.settings import field_types, flatten, merged
from rlgames.signals import is_from_signal


class Command(Definition):
    """Calls the function of its name in `rlgames.api`."""

    def launch(self, words: list[str]) -> None:
        words = in_our_words(words, self.name)
        arguments = Arguments.parse(words, field_types(self.schema), groups_of(self.schema), self.positional)
        if {"--help", "-h"} & set(arguments.flags):
            print(help_text(self))
            return
        register_command(self.name, self.schema, bool(self.resume))
        overrides = arguments.overrides + arguments.cleared_budgets(hasattr(self.schema, "minutes"))
        try:
            self._require_known_keys(arguments)
            if arguments.multirun:
                self._sweep(words, arguments, overrides)
            else:  # Hydra adds a line of its own to an error from inside a job, so it only composes
                composed: list[tuple[DictConfig, HydraConf]] = []
                words_for_hydra = [*arguments.flags_for_hydra, *overrides]
                run_hydra(self.name, words_for_hydra, lambda config: composed.append((config, HydraConfig.get())))
                for config, hydras_own in composed:
                    given = with_hydra_folder(self._given(config, arguments), hydras_own)
                    if arguments.shown_package is not None:
                        self._show(given, arguments)
                    else:
                        self._run(given, arguments)
        except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
            raise InputError(explain(error)) from None

    def _require_known_keys(self, arguments: Arguments) -> None:
        words = arguments.overrides
        players = {key_of(word): word.partition("=")[2].split(",") for word in words if not word.startswith("+")}
        for key in (*(key_of(word) for word in words if word.startswith("++")), *arguments.deleted):
            if not key.startswith("hydra") and not (self.resume and key == "resume"):
                require_known_key(self.schema, key, players)

    def _given(self, config: DictConfig, arguments: Arguments) -> dict[str, Any]:
        """The keys of one run that the user gave. `simulations` on the command line replaces a preset's `seconds`."""
        given, typed = given_values(config), {key_of(word) for word in arguments.overrides}
        for other in (key.removesuffix("simulations") + "seconds" for key in typed if key.endswith(".simulations")):
            if other not in typed and flatten(given).get(other) is not None:
                given = merged(given, {other: None})
        return given

    def _values(self, given: dict[str, Any], arguments: Arguments) -> dict[str, Any]:
        """What the settings of a new run are made from."""
        values = {key: value for key, value in given.items() if not self.resume or key != "resume"}
        return completed(self.schema, values, self.schema.defaults(values), arguments.deleted)

    def _run(self, given: dict[str, Any], arguments: Arguments) -> None:
        if self.resume and given.get("resume") is not None:
            changes = {key: value for key, value in flatten(given).items() if key != "resume"}
            calls.call(self.resume, str(given["resume"]), changes)
        else:
            calls.call(self.function or self.name, calls.settings_of(self, self._values(given, arguments)))

    def _show(self, given: dict[str, Any], arguments: Arguments) -> None:
        """The run's settings, with ??? for those that it must still be given."""
        needed = [key.name for key in self.keys() if key.default == MISSING or key.name == self.positional]
        shown = calls.settings_of(self, dict.fromkeys(needed, MISSING) | self._values(given, arguments)).to_dict()
        usual = {key: value for key, value in self.schema.defaults(given).items() if isinstance(value, dict)}
        shown |= {key: value for key, value in usual.items() if shown[key] is None}  # the opponent in `play`
        part: Any = shown | ({"resume": given.get("resume")} if self.resume else {})
        for key in filter(None, (arguments.shown_package or "").removeprefix("_global_").split(".")):
            if not isinstance(part, dict) or key not in part:
                raise InputError(f"--package: the config has no {arguments.shown_package}")
            part = part[key]
        print(yaml.safe_dump(part, sort_keys=False, allow_unicode=True), end="")

    def _sweep(self, words: list[str], arguments: Arguments, overrides: list[str]) -> None:
        parsed = OverridesParser.create().parse_overrides(overrides)
        sweep = Sweep([override.key_or_group for override in parsed if override.is_sweep_override()])
        given = {override.key_or_group: override.value() for override in parsed}
        again = f"{program('rlgames')} {self.name} {shell_words(words)}"
        if given.get("out") is None and given.get("resume") is None:
            tag = text if isinstance(text := given.get("tag"), str) else None
            out = folder_before_restart({"sweep": words}) or fresh_folder(self.name, tag)
            note_folder({"sweep": words}, out)
            overrides.append(f"out={quote(str(out))}")
            again += f" {shell_words([f'out={out}'])}"
            say(f"If this sweep is stopped, go on with: {again}")
        try:
            with (
                before_sweep(lambda configs: self._plan(configs, arguments)),
                saving_workers() if given.get("hydra/launcher") == "joblib" else nullcontext(),
            ):
                words_for_hydra = [*arguments.flags, *overrides]
                run_hydra(self.name, words_for_hydra, lambda config: self._sweep_job(config, sweep, arguments))
        except (KeyboardInterrupt, SystemExit) as stop:
            if is_from_signal(stop) or isinstance(stop, KeyboardInterrupt):
                say(f"Go on with the whole sweep: {again}")
            raise

    def _plan(self, configs: Iterable[DictConfig], arguments: Arguments) -> None:
        by_folder = defaultdict(list)  # `out` may depend on a swept key
        for config in configs:
            with suppress(InputError, OmegaConfBaseException):  # that job will fail with its own message
                if not (given := self._given(config, arguments)).get("resume"):
                    by_folder[user_path(given["out"])].append(self._values(given, arguments))
        for out, jobs in by_folder.items():
            plan(self, out, jobs)

    def _sweep_job(self, config: DictConfig, sweep: Sweep, arguments: Arguments) -> float | None:
        """A launcher may call this in another process. It returns a training run's objective, for a sweeper."""
        number = HydraConfig.get().job.num
        name = sweep.job_name(number, HydraConfig.get().overrides.task)
        with guarded_output(), stoppable_job():
            try:
                given = self._given(config, arguments)
                if number == 0:
                    name_unused_sweep_keys(given, HydraConfig.get())
                if given.get("resume"):
                    self._run(given, arguments)
                    return objective_of(user_path(str(given["resume"])))
                return objective_of(run_job(self, self._values(given, arguments), sweep, number, name))
            except Exception as error:
                say(f"rlgames: {name} failed, and the sweep goes on: {cause_of(error)}", sys.stderr)
                raise
