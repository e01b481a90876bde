"""Running Hydra on some words, and its errors in one line."""

import argparse
import copy
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.errors import MissingConfigException, OverrideParseException
from hydra.plugins.sweeper import Sweeper
from omegaconf import DictConfig, OmegaConf, open_dict

from rlgames.errors import InputError, suggest
from rlgames.folders import remove, require_no_links
from rlgames.paths import user_path

CONFIGS = "rlgames._configs"
_MOST_JOBS = 10_000
_SUBMITIT = ".submitit"  # in the folder of a sweep

OmegaConf.register_new_resolver("folder", lambda out: str(user_path(out or ".")), replace=True)


def run_hydra(command: str, words: list[str], task: Callable[[DictConfig], object]) -> None:
    with _hydra_process([f"rlgames {command}", *words]):
        hydra.main(f"pkg://{CONFIGS}", command, version_base="1.3")(task)()


@contextmanager
def before_sweep(look: Callable[[Iterable[DictConfig]], None]) -> Iterator[None]:
    """Show `look` the config of every job before Hydra's sweeper writes or starts anything. It has no hook for that."""
    basic: Any = next(each for each in Plugins.instance().discover(Sweeper) if each.__name__ == "BasicSweeper")
    usual = basic.sweep

    def sweep(sweeper: Any, arguments: list[str]) -> object:
        out = Path(sweeper.config.hydra.sweep.dir)
        for folder in [out / _SUBMITIT, *(out / _SUBMITIT).rglob("*")]:  # that launcher opens its files in place
            if not folder.resolve().is_relative_to(out.resolve()):
                require_no_links(folder.parent, [folder.name])
        look(_job_configs(sweeper, arguments))
        remove(out / "multirun.yaml")  # Hydra would write through a link of this name
        return usual(sweeper, arguments)

    basic.sweep = sweep
    try:
        yield
    finally:
        basic.sweep = usual


def _job_configs(sweeper: Any, words: list[str]) -> Iterator[DictConfig]:
    """Each is as its job will get it, and may use Hydra's own values until the next is taken."""
    loader, hydras_own = sweeper.hydra_context.config_loader, HydraConfig.instance()
    from_config = [f"{key}={value}" for key, value in sweeper.params.items()]
    overrides = OverridesParser.create(loader).parse_overrides([*from_config, *words])
    swept = (islice(each.sweep_iterator(), _MOST_JOBS + 1) for each in overrides if each.is_discrete_sweep())
    if math.prod(len(list(values)) for values in swept) > _MOST_JOBS:
        raise InputError(f"a sweep has at most {_MOST_JOBS:,} jobs, and these values make more")
    before = hydras_own.cfg
    try:
        for number, job in enumerate(job for batch in sweeper.split_arguments(overrides, None) for job in batch):
            config = loader.load_sweep_config(sweeper.config, job)
            with open_dict(config):
                config.hydra.job.num = config.hydra.job.id = number
                hydras_own.set_config(config)
                config = copy.deepcopy(config)
            with open_dict(config):
                del config["hydra"]
            yield config
    finally:
        hydras_own.cfg = before


def explain(error: Exception) -> str:
    """One line for an error of Hydra's."""
    message = str(error).strip()
    if isinstance(error, MissingConfigException) and error.options:
        group, _, choice = str(error.missing_cfg_file).rpartition("/")
        if group == "hydra/launcher" and (extra := choice.partition("_")[0]) in ("joblib", "submitit"):
            return f"{group}: {choice} is not installed. Install rlgames with its extra [{extra}]."
        return f"{group}: there is no {group} {choice!r}. {suggest(choice, error.options)}"
    if isinstance(error, OverrideParseException):
        word = error.override.removeprefix("++")
        return f"cannot read {word!r}. Write key=value, and put quotes round a value with odd characters."
    if found := re.match(r"Ambiguous value for argument '\+*(.*)'", message):
        return f"{found[1]} has several values. Write a list as [a,b], or add --multirun to try each."
    cause = f": {str(error.__cause__).splitlines()[0]}" if error.__cause__ else ""
    return " ".join(message.split("\n\n")[0].split()) + cause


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
