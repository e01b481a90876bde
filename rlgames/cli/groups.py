"""The choices of Hydra's config groups that are not files under configs/."""

import re
from pathlib import Path

import yaml
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig, OmegaConf

from rlgames.errors import InputError
from rlgames.players.player import PLAYERS

_OTHER_BUDGET = {"games": "minutes", "minutes": "games"}


def register_players() -> None:
    for name, player in PLAYERS.items():
        for group in ("player", "opponent"):
            ConfigStore.instance().store(name, player().to_dict(), group)


def register_experiment(file: str) -> str:
    """Make a user's YAML file a preset, and return its name. Its keys are the command's, and it may list `defaults`."""
    path = Path(file).expanduser()
    try:
        content = path.read_bytes()
        if not isinstance(yaml.safe_load(content), dict):
            raise InputError(f"experiment: {file} must hold keys and values")
        preset = DictConfig(OmegaConf.create(content.decode("utf-16" if content[:1] in b"\xff\xfe" else "utf-8-sig")))
    except OSError as error:
        raise InputError(f"experiment: cannot read {file}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"experiment: {file} is not plain YAML: {' '.join(str(error).split())}") from None
    for given, other in _OTHER_BUDGET.items():
        if preset.get(given) is not None and other not in preset:
            preset[other] = None
    name = "file_" + re.sub(r"\W", "_", str(path.with_suffix("")), flags=re.ASCII)
    ConfigStore.instance().store(name, preset, "experiment", package="_global_")
    return name
