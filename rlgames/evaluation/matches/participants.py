"""Who took part in a measurement. A checkpoint's name can come to mean other weights, so their digest is kept too."""

from dataclasses import dataclass
from typing import Self

from rlgames.players import Player
from rlgames.players.loaded import LoadedPlayers


@dataclass(frozen=True)
class NetworkId:
    name: str  # of the checkpoint, as the user gave it
    weights: str  # their digest

    def __str__(self) -> str:
        return f"{self.name} (weights {self.weights})"


@dataclass(frozen=True)
class Participant:
    label: str
    network: NetworkId | None

    @classmethod
    def of(cls, player: Player, loaded: LoadedPlayers) -> Self:
        if not player.checkpoints:
            return cls(player.label, None)
        digests = (loaded.sources[name]["weights"] for name in player.checkpoints)
        return cls(player.label, NetworkId(" and ".join(player.checkpoints), " and ".join(digests)))
