"""What players share for the length of one command."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlgames import own_code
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
    sources: Mapping[str, dict[str, str]]  # by checkpoint name: its file, a digest of its weights, and its evaluator
    code: Mapping[str, Callable[..., Any]]  # of users' own players, by name

    @classmethod
    def prepare(
        cls,
        game: str,
        players: Iterable[Player],
        device: str = "cpu",
        evaluator: str = "auto",
        trusted: Collection[str] = (),
        learning: bool = False,
    ) -> "Arena":
        """Check that the players fit the game, and load what they need. `learning` says that a network will join."""
        rules = load_game(game)
        paths: dict[str, Path] = {}
        code: dict[str, Callable[..., Any]] = {}
        for player in players:
            player.require_ready(rules)
            paths |= {name: find_checkpoint(name).resolve() for name in player.checkpoints}
            code |= {name: own_code.load(name) for name in player.own_code}
        backend = Backend.choose(device, evaluator, has_network=learning or bool(paths))
        evaluators, sources = {}, {}
        for name, path in paths.items():
            network = load_network(str(path), trusted)
            kind = backend.evaluator_for(network.settings)
            evaluators[name] = backend.freeze(network)
            sources[name] = {"file": str(path), "weights": digest_of(network), "evaluator": kind}
            if digest := own_code.code_digest(network.settings.own_code):
                sources[name]["code"] = digest
        return cls(rules, backend, evaluators, sources, code)

    @property
    def evaluator(self) -> str | None:
        """Which evaluators its networks run on, in words."""
        return " and ".join(sorted({source["evaluator"] for source in self.sources.values()})) or None

    def notices(self, players: Iterable[Player]) -> list[str]:
        """A line for a GPU that is passed over, and for each network that is asked to use its pruner and cannot."""
        asked = {name for player in players if getattr(player, "prune", False) for name in player.checkpoints}
        unpruned = [
            f"prune=true uses no pruner for {name}: "
            + ("it has none." if self.sources[name]["evaluator"] == "fused" else "the torch evaluator cannot.")
            for name in sorted(asked)
            if not self.evaluators[name].can_prune
        ]
        return [self.backend.notice, *unpruned] if self.backend.notice else unpruned

    def threads_for(self, players: Iterable[Player], threads: int) -> int:
        """As many of `threads` as the device and the players' memory limits allow."""
        if not self.backend.allows_threads:
            return 1
        return min(threads, *(player.max_threads(self.game) or threads for player in players))
