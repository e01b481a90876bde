"""Notice when a user's own code has been edited since a network's weights were stored.

A file holds a digest of the code, and what the network made of a few states. An edit that leaves those answers alone,
such as a comment or a new player in the same file, does no harm.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from rlgames.errors import InputError
from rlgames.games.batch import sample_afterstates
from rlgames.models.stored import StoredNetwork

_STATES = 16
_TOLERANCE = 1e-3  # of a probability, which leaves room for the rounding of another device


def fingerprint(network: StoredNetwork) -> dict[str, Any]:
    samples = sample_afterstates(network.game)
    states = samples[np.linspace(0, len(samples) - 1, _STATES).astype(int)]
    return {"digest": network.code_digest, "states": states.tolist(), "answers": network.answers(states).tolist()}


def require_same_model(network: StoredNetwork, stored: Mapping[str, Any]) -> None:
    if stored["digest"] == network.code_digest:
        return
    states, answers = np.array(stored["states"], network.game.start.dtype), torch.tensor(stored["answers"]).double()
    is_same_size = states.shape[1:] == network.game.start.shape
    if not (is_same_size and torch.allclose(network.answers(states).double(), answers, 0, _TOLERANCE)):
        raise InputError(
            f"{' or '.join(network.own_code)} has been edited, and now gives other values from the same "
            "weights. Name the version that trained them."
        )
