"""When points per game can have an interval in money play.

Players that misjudge a game may redouble again and again. A few games near the cube's limit then decide their mean, and
a short series that lacks those has a small variance and the wrong mean. What a series does show is how often a taken
redouble is followed by another. Each multiplies a game's square by 4, so from a chance of a quarter on, the
highest cubes make up most of the variance. experiments/intervals measures how well the rules here work.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from scipy.special import bdtr, bdtrc

from rlgames.games.stakes import CUBE_LIMIT

_RUNAWAY_SHARE = 0.25  # of redoubles that are followed by another. It is from 0.1 to 0.17 for sound players
_DOUBT = 0.001  # of one-sided binomial tests. The few series that pass by luck are just those that lack the high cubes
_ENOUGH_WITHOUT_REDOUBLE, _ENOUGH_AT_LIMIT = 2000, 30  # games. A short series with no redouble has only missed them
_ADVISED_GAMES = (500, 1000, 2000, 5000, 10_000, 20_000, 50_000, 100_000)


@dataclass(frozen=True)
class FinalCubes:
    """What the cubes on which a series' games ended tell about its players."""

    games_by_cube: Mapping[int, int]

    @property
    def allow_interval(self) -> bool:
        """Whether the games show that the cube stays low, or else are many enough to show how far it goes."""
        if not self.redoubles:
            return self._games >= _ENOUGH_WITHOUT_REDOUBLE
        return _is_clearly_low(self.followed, self.redoubles) or self.have_sampled_limit

    @property
    def have_sampled_limit(self) -> bool:
        return self.games_by_cube.get(CUBE_LIMIT, 0) >= _ENOUGH_AT_LIMIT

    @property
    def run_away(self) -> bool:
        """Whether redoubles clearly follow each other too often."""
        return self.followed > 0 and bool(bdtrc(self.followed - 1, self.redoubles, _RUNAWAY_SHARE) < _DOUBT)

    @property
    def games_needed(self) -> int | None:
        """The size of a longer series that would show a low cube if it went on like this one. None if none would."""
        for games in _ADVISED_GAMES:
            scale = games / self._games
            followed, redoubles = round(scale * self.followed), round(scale * self.redoubles)
            is_enough = _is_clearly_low(followed, redoubles) if self.redoubles else games >= _ENOUGH_WITHOUT_REDOUBLE
            if scale > 1 and is_enough:
                return games
        return None

    @property
    def redoubles(self) -> int:
        """How many were taken."""
        return self._doubles_beyond(2)

    @property
    def followed(self) -> int:
        """How many of those were followed by another."""
        return self._doubles_beyond(4)

    def _doubles_beyond(self, value: int) -> int:
        return sum(games * max(cube.bit_length() - value.bit_length(), 0) for cube, games in self.games_by_cube.items())

    @property
    def _games(self) -> int:
        return sum(self.games_by_cube.values())


def _is_clearly_low(followed: int, redoubles: int) -> bool:
    return bool(bdtr(followed, redoubles, _RUNAWAY_SHARE) < _DOUBT)
