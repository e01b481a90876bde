"""Hydra's own keys for folders and modes. A run's folder is `out`, so each either sets that or says what to type."""

import re
import sys
from typing import Any

from hydra.conf import HydraConf
from hydra.types import RunMode

from rlgames.errors import InputError
from rlgames.paths import user_path
from rlgames.reporting.output import say

_MULTIRUN = re.compile(r"\+*hydra\.mode=MULTIRUN")
_JOB_NAME = re.compile(r"\$\{hydra[.:]job\.name\}")


def in_our_words(words: list[str], command: str) -> list[str]:
    """With `--multirun` for `hydra.mode=MULTIRUN`, and `out` for the folder of that mode."""
    words = ["--multirun" if _MULTIRUN.fullmatch(word) else word for word in words]
    ours, other = ("sweep", "run") if {"-m", "--multirun"} & set(words) else ("run", "sweep")
    by_key = {word.lstrip("+").partition("=")[0]: word for word in words}
    folder, unused = by_key.get(f"hydra.{ours}.dir"), by_key.get(f"hydra.{other}.dir")
    if unused and not folder:
        _say(f"hydra.{other}.dir has no effect on a {ours}. Give hydra.{ours}.dir, or out.")
    if folder and "out" in by_key:
        _say(f"hydra.{ours}.dir has no effect beside out, which is the same thing. Give one of them.")
    elif folder:
        out = _JOB_NAME.sub(command, folder.partition("=")[2])
        if "${hydra" in out:
            raise InputError(f"hydra.{ours}.dir: of Hydra's values it takes only job.name. Try ${{seed}} or ${{tag}}.")
        words.insert(words.index(folder), f"out={out}")
    return [word for word in words if word not in (folder, unused)]


def with_hydra_folder(given: dict[str, Any], hydra: HydraConf) -> dict[str, Any]:
    """For a single run, whose preset may have set Hydra's keys."""
    if hydra.mode == RunMode.MULTIRUN:
        raise InputError("hydra.mode: a preset cannot start a sweep. Add --multirun to the command.")
    if hydra.job.chdir:
        _say("hydra.job.chdir has no effect: a run stays in the working folder. Name its own folder with out.")
    return given if hydra.run.dir == "." or given.get("out") else given | {"out": hydra.run.dir}


def name_unused_sweep_keys(given: dict[str, Any], hydra: HydraConf) -> None:
    if hydra.sweep.subdir:
        _say("hydra.sweep.subdir has no effect: a sweep names its runs' folders by their values. Leave this key out.")
    if user_path(hydra.sweep.dir) != user_path(given.get("out") or "."):
        _say(f"hydra.sweep.dir has no effect in a preset. Give out={hydra.sweep.dir} with the command.")


def _say(text: str) -> None:
    say(f"rlgames: {text}", sys.stderr)
