from rlgames.players.loaded import LoadedPlayers
from rlgames.training.selfplay.ways import obstacle_to_device
from rlgames.training.settings import TrainSettings


def takes_gpu_sizes(settings: TrainSettings, loaded: LoadedPlayers) -> bool:
    return loaded.backend.kind == "cuda" and not obstacle_to_device(settings, loaded.game, loaded.backend.device)
