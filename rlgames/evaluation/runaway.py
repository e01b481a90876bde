"""When points per game can have an interval in money play.

Players that misjudge a game may redouble again and again. A few games near the cube's limit then decide their mean, and
a short series that lacks those has a small variance and the wrong mean. Such players also end many games on a cube of
8 or more, which a short series does show. experiments/intervals measures how well that tells them from sound ones.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from scipy.special import bdtr, bdtrc

from rlgames.games.stakes import CUBE_LIMIT

HIGH_CUBE = 8
_RUNAWAY_SHARE = 0.08  # of games on a high cube. Sound players have up to 3%, and those whose cube runs away over 10%
_DOUBT = 0.01  # the chance with which a share on one side of that may be taken for one on the other
_ENOUGH_AT_LIMIT = 30  # games
_ADVISED_GAMES = (200, 500, 1000, 2000, 5000, 10_000)


@dataclass(frozen=True)
class FinalCubes:
    """What the cubes on which a series' games ended tell about its players."""

    games_by_cube: Mapping[int, int]

    @property
    def allow_interval(self) -> bool:
        """Whether the games show that the cube stays low, or else are many enough to show how far it goes."""
        return _is_clearly_low(self._high_games, self._games) or self.have_sampled_limit

    @property
    def have_sampled_limit(self) -> bool:
        return self.games_by_cube.get(CUBE_LIMIT, 0) >= _ENOUGH_AT_LIMIT

    @property
    def run_away(self) -> bool:
        """Whether high cubes are clearly too common."""
        return self._high_games > 0 and bool(bdtrc(self._high_games - 1, self._games, _RUNAWAY_SHARE) < _DOUBT)

    @property
    def high_share(self) -> float:
        return self._high_games / self._games

    @property
    def games_needed(self) -> int | None:
        """The size of a longer series that would get an interval at this share of high cubes, if there is one."""
        longer = (games for games in _ADVISED_GAMES if games > self._games)
        return next((games for games in longer if _is_clearly_low(round(games * self.high_share), games)), None)

    @property
    def _games(self) -> int:
        return sum(self.games_by_cube.values())

    @property
    def _high_games(self) -> int:
        return sum(games for cube, games in self.games_by_cube.items() if cube >= HIGH_CUBE)


def _is_clearly_low(high_games: int, games: int) -> bool:
    """By a one-sided binomial test."""
    return bool(bdtr(high_games, games, _RUNAWAY_SHARE) < _DOUBT)
