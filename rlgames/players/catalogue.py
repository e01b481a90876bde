"""The players that configs can name, with their settings."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from rlgames.players.player import Player

if TYPE_CHECKING:
    from rlgames.players.agent import Agent
    from rlgames.players.arena import Arena

BACKGAMMON = ("backgammon",)


@dataclass(frozen=True)
class Random(Player):
    """Plays each distinct legal move with the same probability."""

    name = "random"

    def open(self, arena: "Arena") -> "Agent":
        from rlgames.players.random import RandomAgent

        return RandomAgent(arena.game)


@dataclass(frozen=True)
class Pubeval(Player):
    """Tesauro's linear benchmark player."""

    name = "pubeval"
    games = BACKGAMMON

    def open(self, arena: "Arena") -> "Agent":
        from rlgames.players.pubeval import PubevalAgent

        return PubevalAgent()


@dataclass(frozen=True)
class NetworkBased(Player):
    games = BACKGAMMON

    checkpoint: str = "best"

    @property
    def checkpoints(self) -> tuple[str, ...]:
        return (self.checkpoint,)


@dataclass(frozen=True)
class Network(NetworkBased):
    """Plays the move that a value network likes best, with no look-ahead."""

    name = "network"

    prune: bool = False  # allows shortcuts that can change a choice, of which 0-ply play has none

    def open(self, arena: "Arena") -> "Agent":
        from rlgames.players.network import NetworkAgent

        return NetworkAgent(arena.evaluators[self.checkpoint])
