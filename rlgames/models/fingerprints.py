"""Notice when a user's own model has been edited since its weights were stored.

A file holds a digest of the code, and what the model made of a few boards. An edit that leaves those values alone,
such as a comment or a new player in the same file, does no harm.
"""

from collections.abc import Mapping
from typing import Any

import torch

from rlgames.errors import InputError
from rlgames.games.backgammon import Position
from rlgames.models.network import ValueNetwork, seeded

_POSITIONS = ("4HPwATDgc/ABMA", "YEYF4TnO7w4AAA", "27YBACAIAAAAAA", "73YLAAAf2wAACA")
_TOLERANCE = 1e-3  # of a probability, which leaves room for the rounding of another device


def _outcomes(network: ValueNetwork, boards: list[list[int]]) -> torch.Tensor:
    with torch.no_grad(), seeded(0):
        outcomes: torch.Tensor = network.eval()(torch.tensor(boards, dtype=torch.int8, device=network.points.device))
    return outcomes.float().cpu()


def fingerprint(network: ValueNetwork) -> dict[str, Any]:
    boards = [Position.parse(text).board.tolist() for text in _POSITIONS]
    return {"digest": network.code_digest, "boards": boards, "outcomes": _outcomes(network, boards).tolist()}


def require_same_model(network: ValueNetwork, stored: Mapping[str, Any]) -> None:
    if stored["digest"] == network.code_digest:
        return
    if not torch.allclose(_outcomes(network, stored["boards"]), torch.tensor(stored["outcomes"]), 0, _TOLERANCE):
        raise InputError(
            f"{' or '.join(network.settings.own_code)} has been edited, and now gives other values from the same "
            "weights. Name the version that trained them."
        )
