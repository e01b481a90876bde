"""Which network a run's `init` stands for."""

from rlgames.games import load_game
from rlgames.models.checkpoint import kept_name, name_with_layers
from rlgames.sweep_record import networks_of_sweep
from rlgames.training.settings import TrainSettings


def init_of_sweep(settings: TrainSettings) -> str:
    """Today's name for the network that `init` stood for when the run's sweep began. Outside a sweep it is `init`."""
    init, game = str(settings.init), load_game(settings.game)
    return kept_name(init, game, False, networks_of_sweep(settings.out, game.name).get(init), settings.trusted)


def init_checkpoint(settings: TrainSettings) -> str:
    """The name to load, once the run's model is known."""
    kept = init_of_sweep(settings)
    return kept if kept != settings.init else name_with_layers(kept, load_game(settings.game), settings.model.hidden)
