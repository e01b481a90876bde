from typing import Any

from rlgames.training.build import build_run
from rlgames.training.selfplay.games import SelfPlay
from rlgames.training.selfplay.ways import self_play_for
from rlgames.training.settings import TrainSettings


def prepare(*arguments: Any) -> SelfPlay:
    return build_run(*arguments).self_play


def with_route(self_play: SelfPlay, settings: TrainSettings) -> SelfPlay:
    return self_play_for(settings, self_play.loaded, self_play.starts)
