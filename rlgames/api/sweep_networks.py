"""The networks that the jobs of a sweep use, and whether their names still stand for them."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from rlgames.errors import InputError, RunError
from rlgames.evaluation.settings import JudgingSettings
from rlgames.games import load_game
from rlgames.models.checkpoint import digest_behind, kept_name
from rlgames.settings import RunSettings
from rlgames.sweep_record import Digests, kind_of_play
from rlgames.training.settings import TrainSettings
from rlgames.upgrade import networks_of


def add_networks(known: dict[str, Digests], settings: RunSettings) -> None:
    """Add what the job's names stand for today, unless they are known. What cannot be opened is left out."""
    if not isinstance(settings, TrainSettings | JudgingSettings):
        return
    with suppress(InputError, RunError):
        game = load_game(settings.game)
        for name in _names(settings):
            for for_money in (False, True) if isinstance(settings, JudgingSettings) else (False,):
                digests = known.setdefault(kind_of_play(game.name, for_money), {})
                if name not in digests and (digest := digest_behind(name, game, for_money, _trusted(settings))):
                    digests[name] = digest


def require_networks(known: Mapping[str, Digests], settings: RunSettings) -> None:
    """A job must not start with a network that has been replaced since the other jobs used it."""
    if not isinstance(settings, TrainSettings | JudgingSettings):
        return
    game, trusted = load_game(settings.game), _trusted(settings)
    for name, recorded in known.get(kind_of_play(game.name, False), {}).items():
        if name in _names(settings):
            found = digest_behind(kept_name(name, game, False, recorded, trusted), game, False, trusted)
            if found not in (None, recorded):
                raise InputError(
                    f"checkpoint {name} has the weights {found}, and had {recorded} when this sweep began. "
                    "Put that file back, or name a new `out`."
                )


def moved_networks(run: Path, settings: RunSettings) -> list[str]:
    """The job's names that stood for other weights in this earlier run."""
    today: dict[str, Digests] = {}
    add_networks(today, settings)
    used = networks_of(run)
    found = {name: {digests[name] for digests in today.values() if name in digests} for name in used}
    return [name for name, digests in found.items() if digests and used[name] not in digests]


def _names(settings: TrainSettings | JudgingSettings) -> list[str]:
    if isinstance(settings, JudgingSettings):
        return [name for player in settings.participants(load_game(settings.game)) for name in player.checkpoints]
    start = [settings.init] if settings.init and not settings.extend else []
    return [*start, *(name for player in settings.opponents for name in player.checkpoints)]


def _trusted(settings: TrainSettings | JudgingSettings) -> tuple[str, ...]:
    return settings.trusted if isinstance(settings, TrainSettings) else settings.trust
