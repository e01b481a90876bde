"""Where a training run works. `device=auto` takes a GPU only for the work that it wins."""

from rlgames.games import load_game
from rlgames.models.backend import Backend, is_large
from rlgames.training.algorithm_runner import new_network
from rlgames.training.algorithms import algorithm_class
from rlgames.training.selfplay.ways import obstacle_to_device
from rlgames.training.settings import TrainSettings
from rlgames.training.tuned import GPU_GAMES_AT_ONCE

# The fewest games in a round, and seconds in a budget, with which a GPU should beat the CPU. See docs/scaling.md.
_GPU_ROUND, _GPU_ROUND_WITH_LUCK, _GPU_SECONDS = 512, 128, 30


def backend_for(settings: TrainSettings) -> Backend:
    """Beside a GPU that learns, the run's matches keep the fused evaluator."""
    return Backend.choose(settings.device, settings.evaluator, why_cpu=lambda: _why_cpu(settings), keeps_fused=True)


def self_play_stays_on_gpu(settings: TrainSettings) -> bool:
    backend = backend_for(settings)
    if backend.kind != "cuda" or settings.td.games_at_once is None:
        return False
    return not obstacle_to_device(settings, load_game(settings.game), backend.device)


def has_gpu_sizes(settings: TrainSettings) -> bool:
    """Whether the run is sized for a GPU, wherever it runs."""
    return (settings.td.games_at_once or 0) >= GPU_GAMES_AT_ONCE


def _why_cpu(settings: TrainSettings) -> str | None:
    game, td = load_game(settings.game), settings.td
    if algorithm_class(settings).needs_cpu:
        return "this algorithm runs only there"
    if settings.cpu_minutes:
        return "cpu_minutes would not count a GPU's time"
    if settings.seconds is not None and settings.seconds < _GPU_SECONDS:
        return "a GPU would be slower in so short a run"
    if is_large(new_network(settings, game)):
        return None
    if obstacle := obstacle_to_device(settings, game, "cuda"):
        return f"self-play cannot stay on the GPU: {obstacle}"
    is_small = td.games_at_once is None or td.games_per_round < (_GPU_ROUND_WITH_LUCK if td.luck else _GPU_ROUND)
    return "a GPU would be slower at this run's sizes" if is_small else None
