"""Whether the fused evaluator can run a network, and the parts of it that it then needs."""

from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

from torch import nn

from rlgames.games.backgammon import Backgammon
from rlgames.games.backgammon.tensors import TesauroEncoding
from rlgames.models.fused.plain_mlp import PlainMlp, plain_mlp
from rlgames.models.fused.table import NotFusable, Table, table_of
from rlgames.models.network import Mlp, ValueNetwork
from rlgames.models.stored import StoredNetwork, copy_of, seeded, torch_threads


class Form(NamedTuple):
    table: Table
    mlp: PlainMlp  # its layers are the network's own, and so follow its learning


class _Examined(NamedTuple):
    parts: list[nn.Module]  # of the network as it was then, without itself
    found: Form | str  # or why it has no form


_examined: WeakKeyDictionary[StoredNetwork, _Examined] = WeakKeyDictionary()


def form_of(network: StoredNetwork) -> Form:
    """Raises `NotFusable`. The network is examined again only if a part of it has been replaced."""
    parts = list(network.modules())[1:]
    if network not in _examined or _examined[network].parts != parts:
        try:
            with torch_threads(1):
                _examined[network] = _Examined(parts, _examine(network))
        except NotFusable as cause:
            _examined[network] = _Examined(parts, str(cause))
    if isinstance(form := _examined[network].found, str):
        raise NotFusable(form)
    return form


def _examine(network: StoredNetwork) -> Form:
    if not isinstance(network, ValueNetwork):
        raise NotFusable("its algorithm chooses the moves")
    if not isinstance(network.game, Backgammon):
        raise NotFusable("the fused evaluator plays only backgammon and its variants")
    is_checked = type(network.encoding) is not TesauroEncoding
    with seeded(0):  # in training mode, an encoding's dropout or noise shows that it is no sum
        table = table_of(copy_of(network.encoding).cpu().train(), network.game, is_checked)
    if type(network.body) is not Mlp:
        return Form(table, plain_mlp(network.body, table.steps.shape[1]))
    return Form(table, as_plain(network.body))


def as_plain(mlp: nn.Module) -> PlainMlp:
    assert isinstance(mlp, Mlp)
    return PlainMlp(cast(list[nn.Linear], list(mlp.layers)), mlp.activation)
