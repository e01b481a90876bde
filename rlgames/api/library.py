"""Networks as Python objects: load, make, save and export them, and let them play."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from rlgames.arrays import Ints
from rlgames.errors import InputError
from rlgames.folders import write_atomically
from rlgames.games import DEFAULT_GAME, load_game
from rlgames.games.batch import batch
from rlgames.games.checks import checked_positions
from rlgames.games.contract import Game
from rlgames.games.options import Options
from rlgames.models.backend import Backend
from rlgames.models.centring import as_stored, centre
from rlgames.models.checkpoint import find_checkpoint, load_network, save_network, unfinished_notice
from rlgames.models.evaluator import Evaluator
from rlgames.models.network import ValueNetwork
from rlgames.models.onnx_file import onnx_bytes
from rlgames.models.policy import PolicyNetwork
from rlgames.models.stored import turn_at_generators
from rlgames.parallel import map_chunks, ranges, thread_count
from rlgames.paths import user_path
from rlgames.players.loaded import LoadedPlayers
from rlgames.search.trained import FrozenNetwork
from rlgames.settings import GameCount, RunSettings
from rlgames.training.selfplay.games import Policy, SelfPlay
from rlgames.training.selfplay.played import Played
from rlgames.training.settings import TdSettings, TrainSettings

_GAMES_AT_ONCE = 256
_ANY_OWN_GAME = "FILE.py:NAME"


class LoadedNetwork(FrozenNetwork):
    """A value network whose values follow its `module`, also when that is trained further."""

    def __init__(self, module: ValueNetwork, backend: Backend) -> None:
        self.module, self._backend = centre(module).to(backend.device), backend
        self._freeze()

    @property
    def evaluator(self) -> Evaluator:
        now = list(self.module.state_dict().values())
        if len(now) != len(self._frozen_from) or not all(map(torch.equal, now, self._frozen_from)):
            self._freeze()
        return self._evaluator

    def _freeze(self) -> None:
        self._frozen_from = [tensor.clone() for tensor in self.module.state_dict().values()]
        self._evaluator = self._backend.freeze(as_stored(self.module))


class LoadedPolicy:
    """The network of an algorithm that chooses its own moves. Called with `Options`, it returns the choices."""

    def __init__(self, network: PolicyNetwork) -> None:
        self.game, self.module, self._network = network.game, network.module, network

    def __call__(self, options: Options) -> Ints:
        return self._network.choices(options)


def load(
    checkpoint: str | Path = "best", *, game: str | Game | None = None, trust: Any = (), device: str = "cpu"
) -> LoadedNetwork | LoadedPolicy:
    """A file, a run's folder or a shipped name. With no `game`, it is the built-in one that the checkpoint names."""
    settings = RunSettings(trust=trust, device=device)
    network = load_network(str(checkpoint), settings.trust, None if game is None else load_game(game))
    if notice := unfinished_notice(str(checkpoint), find_checkpoint(str(checkpoint), network.game.name)):
        warnings.warn(notice, stacklevel=2)
    backend = Backend.choose(settings.device, "auto")
    if isinstance(network, PolicyNetwork):
        return LoadedPolicy(network.frozen(backend.device))
    assert isinstance(network, ValueNetwork)
    return LoadedNetwork(network.eval(), backend)


def new_model(*, game: str | Game = DEFAULT_GAME, seed: int | None = None, **model: Any) -> ValueNetwork:
    """An untrained value network, from any of the `model` keys. With no `seed`, it follows torch's random numbers."""
    rules = load_game(game)
    name = rules.name if rules.origin and not rules.origin.is_own else _ANY_OWN_GAME
    algorithm = "alphazero" if model.get("policy") else "td"
    settings = TrainSettings.from_dict({"game": name, "algorithm": algorithm, "model": model, "seed": seed or 0})
    if seed is not None:
        return ValueNetwork(settings.model, settings.seed, rules)
    with turn_at_generators():
        return ValueNetwork(settings.model, int(torch.randint(2**62, ())), rules)


def save(module: nn.Module | LoadedNetwork, path: str | Path) -> None:
    """Write a checkpoint that any player can use. It replaces a file of that name."""
    network = _value_network(module)
    try:
        ValueNetwork(network.settings, game=network.game).require_fit(network.state_dict())
    except InputError:
        raise InputError("the module's layers or number types have been changed, so no file could be opened") from None
    if not network.is_finite():
        raise InputError("the module's weights are not all finite numbers")
    save_network(user_path(path), network, {}, {})


def export_onnx(module: nn.Module | LoadedNetwork, path: str | Path) -> None:
    """Write the module, encoding and rules included: `afterstates` [n, size] in, `outcomes` and any `policy` out."""
    write_atomically(user_path(path), onnx_bytes(_value_network(module)))


@dataclass(frozen=True, kw_only=True)
class _SelfPlaySettings(RunSettings):
    games: GameCount


def self_play(
    network: FrozenNetwork | LoadedPolicy | nn.Module,
    games: int = 1000,
    seed: int = 0,
    *,
    epsilon: float = 0.0,
    temperature: float = 0.0,
    starts: Iterable[Any] | None = None,
    threads: int | None = None,
) -> Played:
    """Games of a network against itself. It explores as with the `td` keys, and `starts` are positions."""
    settings = _SelfPlaySettings(games=games, seed=seed, threads=threads)
    exploration = TdSettings(epsilon=epsilon, temperature=temperature)
    policy: Policy
    if isinstance(network, LoadedPolicy):
        policy, game = network, network.game
    else:
        evaluator = network.evaluator if isinstance(network, FrozenNetwork) else _frozen(_value_network(network))
        policy, game = FrozenNetwork(evaluator), evaluator.game
    batch(game)  # made once, before the threads share it
    positions = None if starts is None else checked_positions(game, starts, "starts", in_play=True)
    knobs = (exploration.epsilon, exploration.temperature, positions)
    player = SelfPlay(LoadedPlayers(game, Backend()), settings.seed, *knobs, prune=False)
    chunks = ranges(settings.games, _GAMES_AT_ONCE)
    return Played.join(list(map_chunks(lambda each: player.play(policy, each)[0], chunks, thread_count(threads))))


def _frozen(network: ValueNetwork) -> Evaluator:
    return Backend(str(network.points.device)).freeze(network)


def _value_network(given: object) -> ValueNetwork:
    module = given.module if isinstance(given, LoadedNetwork) else given
    if not isinstance(module, ValueNetwork):
        raise InputError(
            f"this needs a network from rlgames.load or rlgames.new_model, and not a {type(given).__name__}. "
            "For layers of your own, give new_model a `body`."
        )
    return as_stored(module)
