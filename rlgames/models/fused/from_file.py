"""Open a checkpoint of backgammon's built-in model without torch, whose import can take longer than the work."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlgames.errors import InputError
from rlgames.games import DEFAULT_GAME
from rlgames.games.backgammon import Backgammon
from rlgames.games.contract import Game
from rlgames.models.checkpoint import digest_of_weights, require_sound
from rlgames.models.evaluator import cube_layers
from rlgames.models.fused.evaluator import FusedEvaluator
from rlgames.models.fused.plain import Dense, PlainNetwork
from rlgames.models.fused.table import tesauro_table
from rlgames.models.settings import SIGMOID_EVENTS, ModelSettings
from rlgames.models.tensor_files import CHECKPOINT, read_arrays


class FusedCheckpoint(NamedTuple):
    evaluator: FusedEvaluator
    digest: str  # of its weights


def open_fused(path: Path, game: Game, for_money: bool = False) -> FusedCheckpoint | None:
    """None for any other file: `load_network` then opens it, or says what is wrong with it.

    A learnt cube runs through torch. Only money play has a use for one, so for any other play it is left out.
    """
    if not isinstance(game, Backgammon) or game.own_code:
        return None
    try:
        arrays, records = read_arrays(path, CHECKPOINT)
        require_sound(records)
        if not isinstance(records.get("architecture"), dict) or records.keys() & {"algorithm", "code"}:
            return None
        settings = ModelSettings.from_dict(records["architecture"])
    except InputError:
        return None
    if records.get("game", DEFAULT_GAME) != game.name or not _is_built_in(settings):
        return None
    if for_money and settings.cube:
        return None
    table = tesauro_table(game)
    inputs, head_size = table.steps.shape[1], SIGMOID_EVENTS if settings.head == "sigmoid" else game.outcomes.count
    shapes = _shapes("body", inputs, *settings.hidden, head_size + settings.extra_outputs)
    shapes |= _shapes("pruner", inputs, settings.pruner, 1) if settings.pruner else {}
    if settings.cube:
        shapes |= _shapes("cube.body", *cube_layers(inputs, game.outcomes.count, settings.cube))
    are_sound = all(array.dtype == np.float32 and np.isfinite(array).all() for array in arrays.values())
    if not are_sound or shapes != {name: array.shape for name, array in arrays.items()}:
        return None
    weights = [arrays[name] for name in shapes]
    layers, depth = list(zip(weights[::2], weights[1::2], strict=True)), len(settings.hidden) + 1
    body, pruner = Dense.of(layers[:depth], settings.activation), Dense.of(layers[depth : depth + 2], "relu")
    network = PlainNetwork(game, settings, table, body, pruner if settings.pruner else None, head_size)
    return FusedCheckpoint(FusedEvaluator(network), digest_of_weights(weights))


def _is_built_in(settings: ModelSettings) -> bool:
    """A policy needs the pruner's units."""
    is_dense = settings.encoding == "tesauro" and settings.body == "mlp"
    return is_dense and (settings.pruner > 0 or not settings.policy)


def _shapes(part: str, *sizes: int) -> dict[str, tuple[int, ...]]:
    """Those of an `Mlp`, with the names and in the order of its `state_dict`."""
    shapes: dict[str, tuple[int, ...]] = {}
    for number, (inputs, outputs) in enumerate(pairwise(sizes)):
        shapes |= {f"{part}.layers.{number}.weight": (outputs, inputs), f"{part}.layers.{number}.bias": (outputs,)}
    return shapes
