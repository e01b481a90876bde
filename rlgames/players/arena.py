"""What players share for the length of one command."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rlgames.games import load_game
from rlgames.games.contract import Game
from rlgames.models.backend import Backend
from rlgames.models.checkpoint import digest_of, find_checkpoint, load_network
from rlgames.models.evaluator import Evaluator
from rlgames.players.player import Player


@dataclass(frozen=True)
class Arena:
    """Each checkpoint is read once, so a run that is still training cannot change under a match."""

    game: Game
    backend: Backend
    evaluators: Mapping[str, Evaluator]  # by checkpoint name
    sources: Mapping[str, dict[str, str]]  # by checkpoint name: the file that was read, and a digest of its weights

    @classmethod
    def prepare(
        cls, game: str, players: Iterable[Player], device: str = "cpu", evaluator: str = "auto", learning: bool = False
    ) -> "Arena":
        """Check that the players fit the game, and load their networks. `learning` says that another will join."""
        rules = load_game(game)
        paths: dict[str, Path] = {}
        for player in players:
            player.require_ready(rules)
            paths |= {name: find_checkpoint(name).resolve() for name in player.checkpoints}
        backend = Backend.choose(device, evaluator, has_network=learning or bool(paths))
        networks = {name: load_network(str(path)) for name, path in paths.items()}
        return cls(
            rules,
            backend,
            {name: backend.freeze(network) for name, network in networks.items()},
            {name: {"file": str(paths[name]), "weights": digest_of(network)} for name, network in networks.items()},
        )

    def threads_for(self, players: Iterable[Player], threads: int) -> int:
        """As many of `threads` as the players' memory limits allow."""
        return min(threads, *(player.max_threads(self.game) or threads for player in players))
