"""What players share for the length of one command."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rlgames.errors import InputError
from rlgames.games import load_game
from rlgames.games.contract import Game
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import find_checkpoint, load_network
from rlgames.models.evaluator import Evaluator
from rlgames.players.player import Player


@dataclass(frozen=True)
class Arena:
    """Each checkpoint is read once, so a run that is still training cannot change under a match."""

    game: Game
    backend: Backend
    evaluators: Mapping[str, Evaluator]  # by checkpoint name

    @classmethod
    def prepare(cls, game: str, players: Iterable[Player], device: str = "cpu", evaluator: str = "auto") -> "Arena":
        rules = load_game(game)
        names: list[str] = []
        for player in players:
            if player.games is not None and game not in player.games:
                raise InputError(f"the player {player.name} cannot play {game}, only {', '.join(player.games)}")
            names += player.checkpoints
        for name in names:
            find_checkpoint(name)  # before torch is imported, so that a typo is answered at once
        backend = Backend.choose(device, evaluator, has_network=bool(names))
        return cls(rules, backend, {name: backend.freeze(load_network(name)) for name in dict.fromkeys(names)})
