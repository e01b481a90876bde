"""What the other processes of a command need: the ranks that torchrun starts, and the joblib launcher's workers."""

import multiprocessing
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig

from rlgames.cli.arguments import OWN_CONFIGS, Arguments, key_of
from rlgames.cli.commands import COMMANDS, Given
from rlgames.cli.compose import errors_in_one_line, given_values, run_hydra
from rlgames.errors import InputError
from rlgames.signals import HANG_UP, exit_status, stop_signals
from rlgames.training.presets import with_preset

_TRAIN = COMMANDS["train"]


# Ranks. Rank 0 runs the command, and reports any mistake in it. The others read only its names of code.


def named_code(words: list[str]) -> set[str]:
    """The values of the keys that can name code or a program: in these words, and in the presets that they choose."""
    return {name for given in (*_typed(words), *_presets(words)) for name in _TRAIN.schema.code_named_in(given)}


def _typed(words: list[str]) -> Iterator[Given]:
    """Each word by itself, and in a sweep each of its choices."""
    for word in (word for word in words if "=" in word and not word.startswith(("-", "hydra"))):
        with suppress(InputError), errors_in_one_line():
            (override,) = Arguments.parse(_TRAIN, [word, "--multirun"]).overrides or [word]
            parsed = OverridesParser.create().parse_override(override)
            for value in list(parsed.sweep_iterator()) if parsed.is_choice_sweep() else [parsed.value()]:
                yield {key_of(word): getattr(value, "text", value)}


def _presets(words: list[str]) -> list[Given]:
    """The values of each preset that the words choose, and of any config that their flags name."""
    composed: list[Given] = []

    def note(config: DictConfig) -> None:
        composed.append(with_preset(_TRAIN.schema, given_values(_TRAIN, config)))

    with suppress(InputError), errors_in_one_line():
        arguments = Arguments.parse(_TRAIN, [word for word in words if not key_of(word).startswith("hydra")])
        groups = (word.partition("=") for word in arguments.overrides if not word.startswith("++"))
        for choice in ([], *([f"{key}={each}"] for key, _, values in groups for each in values.split(","))):
            with suppress(InputError), errors_in_one_line():
                run_hydra(_TRAIN, arguments.words_of(OWN_CONFIGS) + choice, note)
    return composed


# Let joblib's jobs save when their sweep is stopped. Left alone, it kills them.


@dataclass
class _Worker:
    """A worker outlives a signal, since joblib answers the death of one by killing all the others."""

    is_busy: bool = False
    stopped_by: int | None = None

    def on_signal(self, number: int, _: object) -> None:
        if self.stopped_by is None:
            self.stopped_by = number
            if self.is_busy:
                self.exit_if_stopped()

    def exit_if_stopped(self) -> None:
        """This ends only the job: joblib hands the exception to the sweep's own process."""
        if self.stopped_by is not None:
            sys.exit(exit_status(self.stopped_by))


_THIS_PROCESS = _Worker()


def _start_worker() -> None:
    for number in stop_signals():
        signal.signal(number, _THIS_PROCESS.on_signal)


@contextmanager
def stoppable_job() -> Iterator[None]:
    """In a worker, a signal ends this job and those that are queued. Elsewhere this does nothing."""
    _THIS_PROCESS.is_busy = True
    try:
        _THIS_PROCESS.exit_if_stopped()
        yield
    finally:
        _THIS_PROCESS.is_busy = False


@contextmanager
def _hang_up_blocked() -> Iterator[None]:
    """A process that starts meanwhile never gets SIGHUP. joblib's resource tracker must outlive the workers."""
    if HANG_UP is None:
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [HANG_UP])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def saving_workers() -> Iterator[None]:
    """Stand in for the backend `loky`, which is the only one that the launcher takes."""
    from joblib.parallel import LokyBackend, register_parallel_backend  # slow to import

    class SavingBackend(LokyBackend):  # type: ignore[misc]
        def configure(self, *arguments: Any, **options: Any) -> Any:
            with _hang_up_blocked():
                return super().configure(*arguments, initializer=_start_worker, **options)

        def abort_everything(self, ensure_ready: bool = True) -> None:
            try:
                if sys.platform != "win32":  # where this would kill them, and Ctrl-C reaches them anyway
                    for worker in multiprocessing.active_children():
                        worker.terminate()  # SIGTERM
                self._workers.shutdown(wait=True)
            finally:  # at once after a second Ctrl-C
                super().abort_everything(ensure_ready)

    register_parallel_backend("loky", SavingBackend)
    try:
        yield
    finally:
        register_parallel_backend("loky", LokyBackend)
