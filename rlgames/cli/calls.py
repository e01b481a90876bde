"""From a command's values to a call of `rlgames.api`."""

from importlib import import_module
from typing import Any

from rlgames.cli.definition import Definition
from rlgames.own_code import exit_as_error
from rlgames.settings import RunSettings
from rlgames.training.settings import TrainSettings


def call(function: str, *arguments: object) -> None:
    """Numba and torch load only here, after the settings have been checked."""
    with exit_as_error():
        getattr(import_module("rlgames.api"), function)(*arguments)


def settings_of(command: Definition, values: dict[str, Any]) -> RunSettings:
    """A run that extends another has that one's settings, in place of the defaults."""
    if command.schema is TrainSettings and values.get("extend") is not None:
        extended: RunSettings = import_module("rlgames.api.extension").extended_settings(values)
        return extended
    return command.schema.from_dict(values)
