"""Which network a run's `init` stands for."""

from collections.abc import Mapping

from rlgames.games import load_game
from rlgames.models.checkpoint import kept_name
from rlgames.sweep_record import networks_of_sweep
from rlgames.training.settings import TrainSettings


def init_checkpoint(settings: TrainSettings, networks: Mapping[str, str] | None = None) -> str:
    """Today's name for the network that `init` stood for when the run's sweep began. Outside a sweep it is `init`.

    `networks` has their digests by name, in place of that sweep's record.
    """
    init, game = str(settings.init), load_game(settings.game)
    networks = networks_of_sweep(settings.out, game.name) if networks is None else networks
    return kept_name(init, game, False, networks.get(init), settings.trusted)
