"""Whether the fused evaluator can run a network, and the parts of it that it then needs."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn

from rlgames.arrays import Flags, States
from rlgames.compiled.jit import kernel
from rlgames.games.backgammon import Backgammon
from rlgames.games.backgammon.tensors import TesauroEncoding
from rlgames.games.batch import sample_afterstates
from rlgames.games.contract import Game
from rlgames.models.bodies import Mlp
from rlgames.models.fused.plain_mlp import PlainMlp, plain_mlp
from rlgames.models.fused.table import EncodingTable, NotFusable, table_of
from rlgames.models.network import ValueNetwork
from rlgames.models.stored import StoredNetwork, copy_of, seeded, torch_threads

_SPARE_INPUTS = 100_000  # room for a game that lists more inputs than it has


class Form(NamedTuple):
    table: EncodingTable | None  # None if the game's `active_inputs` stand in for the encoding
    mlp: PlainMlp  # its layers are the network's own, and so follow its learning


class _KnownForm(NamedTuple):
    parts: list[nn.Module]  # of the network as it was then, without itself
    found: Form | str  # or why it has no form


_examined: WeakKeyDictionary[StoredNetwork, _KnownForm] = WeakKeyDictionary()


def form_of(network: StoredNetwork) -> Form:
    """Raises `NotFusable`. The network is examined again only if a part of it has been replaced."""
    parts = list(network.modules())[1:]
    if network not in _examined or _examined[network].parts != parts:
        try:
            with torch_threads(1):
                _examined[network] = _KnownForm(parts, _examine(network))
        except NotFusable as cause:
            _examined[network] = _KnownForm(parts, str(cause))
    if isinstance(form := _examined[network].found, str):
        raise NotFusable(form)
    return form


def _examine(network: StoredNetwork) -> Form:
    if not isinstance(network, ValueNetwork):
        raise NotFusable("its algorithm chooses the moves")
    if network.settings.body == "resnet":
        raise NotFusable("the body is convolutional")
    game = network.game
    has_listed_inputs = game.active_inputs is not None and network.settings.encoding in ("default", game.encoding_name)
    if isinstance(game, Backgammon) and not has_listed_inputs:
        is_checked = type(network.encoding) is not TesauroEncoding
        with seeded(0):  # in training mode, an encoding's dropout or noise shows that it is no sum
            table = table_of(copy_of(network.encoding).cpu().train(), game, is_checked)
        inputs = table.steps.shape[1]
    else:
        table, inputs = None, _checked_inputs(network)
    return Form(table, as_plain(network.body) if type(network.body) is Mlp else plain_mlp(network.body, inputs))


def _checked_inputs(network: ValueNetwork) -> int:
    """How many inputs it has, if its game's `active_inputs` can stand in for its encoding."""
    game = network.game
    if game.active_inputs is None:
        raise NotFusable(f"{game.name} is no backgammon, and gives no `active_inputs`")
    if network.settings.encoding not in ("default", game.encoding_name) or network.encoding.state_dict():
        raise NotFusable(f"in {game.name} the fused evaluator knows only the fixed encoding {game.encoding_name}")
    if network.settings.head != "softmax" or network.settings.pruner:
        raise NotFusable(f"with the encoding {game.encoding_name}, the fused evaluator has no sigmoid head or pruner")
    after = sample_afterstates(game)
    with torch.no_grad():
        wanted = network.encoding(torch.tensor(after, device=network.points.device)).cpu().numpy()
    if not np.array_equal(_lister(game)(after, wanted.shape[1]), wanted):
        raise NotFusable(f"the `active_inputs` of {game.name} are not those of its encoding")
    return int(wanted.shape[1])


@cache
def _lister(game: Game) -> Callable[[States, int], Flags]:
    active_inputs = game.active_inputs
    assert active_inputs is not None

    @kernel
    def listed(after: States, size: int) -> Flags:
        """[n, size], or no rows if an input is listed twice or does not exist."""
        ones, inputs = np.zeros((len(after), size), np.bool_), np.empty(_SPARE_INPUTS + size, np.int64)
        for i in range(len(after)):
            for j in range(active_inputs(after[i], inputs)):
                if not 0 <= inputs[j] < size or ones[i, inputs[j]]:
                    return ones[:0]
                ones[i, inputs[j]] = True
        return ones

    return listed


def as_plain(mlp: nn.Module) -> PlainMlp:
    assert isinstance(mlp, Mlp)
    return PlainMlp(cast(list[nn.Linear], list(mlp.layers)), mlp.activation)
