"""The networks that a stored run has played or started from, so that it goes on with the same ones."""

from contextlib import suppress
from pathlib import Path

from rlgames.models.tensor_files import read_tensors
from rlgames.training.state import KIND, STATE
from rlgames.upgrade import FIRST_NETWORKS


def networks_of_run(folder: Path) -> dict[str, str]:
    """Their digests, by name. Damaged records are reported when the run's state is opened."""
    if not (folder / STATE).exists():
        return {}
    records = read_tensors(folder / STATE, KIND)[1]
    if "history" not in records:
        return FIRST_NETWORKS
    weights: dict[str, str | None] = {}
    with suppress(KeyError, TypeError, AttributeError):
        if parent := records["history"]["parent"]:
            weights[records["config"]["init"]] = parent["weights"]
        for opponent in records["history"]["opponents"].values():
            if name := opponent.get("checkpoint"):
                weights[name] = opponent.get("weights") or FIRST_NETWORKS.get(name)
        if digest := records["history"]["inputs"].get("td.opponent"):
            weights[records["config"]["td"]["opponent"]["checkpoint"]] = digest
    return {name: digest for name, digest in weights.items() if digest}
