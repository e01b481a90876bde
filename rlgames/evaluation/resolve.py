"""From the keys that a user gave to a command that judges players, to the values of those that follow from them.

Nothing else in evaluation asks which keys were given.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from rlgames.evaluation.shipped import BENCHMARK
from rlgames.models.checkpoint import shipped_files
from rlgames.players import Network, Player, Rollout
from rlgames.settings import Keys, Keywords, SettingError, Settings, game_defaults

_GRID_KEYS = ("name", "checkpoint", "candidates", "trials", "truncate", "prune")  # of a comparison's rollouts
MAX_EXPORTED, _MAX_EXPORTED_MATCHES = 100_000, 1000
_MATCHES = 1000
_JUDGES_DROP = 5
_OPEN_LIMIT = 10_000_000  # games, where a rule ends the match and no limit is given


def resolve(plain: Keys, given: Keys) -> Keys:
    """The given values, and the defaults that depend on them. `plain` has the command's own defaults."""
    values, found = plain | given, Keys()
    if "opponent" in plain:
        found["opponent"] = given.get("opponent") or _usual_opponent(values["game"], plain["opponent"])
    if values.get("best_response"):
        found["exact"] = given.get("exact", True)
        if found["opponent"] != _usual_opponent(values["game"], plain["opponent"]):
            raise SettingError("opponent", "best_response=true computes the opponent, so give none")
    if "match_length" in plain:
        found["cube"] = given.get("cube", bool(values["jacoby"] or values["match_length"]))
    if "matches" in plain:
        found |= _length_of_series(values, given)
    if "plies" in plain:
        has_rollouts = values["truncate"] is not None or values["trials"] is not None
        found["plies"] = given.get("plies", () if has_rollouts else plain["plies"])
        found |= _rollouts_of_grid(given) if has_rollouts else {}
    if "benchmark" in plain and "benchmark" not in given and shipped_files(values["game"], "positions"):
        found["benchmark"] = BENCHMARK
    return given | found


class Sizing(NamedTuple):
    """Which of a comparison's two parts takes its size from the other."""

    games_follow: bool  # the benchmark
    benchmark_follows: bool  # the games, so that a short match is not held up by a benchmark that nobody asked for


def sizing_of(comparison: Settings) -> Sizing:
    given = comparison.given
    of_games = ("opponent", "cube", "jacoby", "match_length", "half_width")
    has_length = "games" in given or any(given.get(key) for key in of_games)
    return Sizing(not has_length, has_length and given.get("games") != 0 and "benchmark" not in given)


def _rollouts_of_grid(given: Keys) -> Keys:
    """All their keys are written out, so that they resume as they began."""
    usual = rollout_with(given.get("rollout", {}))
    trials = (usual.trials,) if given.get("trials") is None else given["trials"]
    return {"truncate": given.get("truncate", (usual.truncate,)), "trials": trials, "rollout": keys_beside_grid(usual)}


def rollout_with(keys: Mapping[str, Any]) -> Rollout:
    """With the keys of a comparison's `rollout`."""
    try:
        if taken := [key for key in keys if key in _GRID_KEYS]:
            raise SettingError(taken[0], "the grid sets that" + f". Give the key {taken[0]}." * (taken[0] != "name"))
        return Rollout.from_value(keys)
    except SettingError as error:
        raise error.under("rollout") from None


def keys_beside_grid(rollout: Rollout) -> Keywords:
    return {key: value for key, value in rollout.to_dict().items() if key not in _GRID_KEYS}


def most_games(export: str | None, match_length: int | None) -> int:
    """The limit of a series that a rule ends, or whose games are written to a file. In match play it counts matches."""
    if export is None:
        return _OPEN_LIMIT
    return _MAX_EXPORTED_MATCHES if match_length else MAX_EXPORTED


def _usual_opponent(game: str, in_backgammon: Player | None) -> Player:
    """A command that has no opponent of its own is a game against a person."""
    of_game = game_defaults(game, "match" if in_backgammon else "play").get("opponent")
    return Player.from_value(of_game or in_backgammon or Network())


def _length_of_series(values: Keys, given: Keys) -> Keys:
    """Its `games` and `matches`."""
    may_stop_early = values.get("half_width") or values.get("better_by")
    limit = most_games(values.get("export"), values["match_length"]) if may_stop_early else None
    if not values["match_length"]:
        return {"games": given.get("games", limit or values["games"]), "matches": values["matches"]}
    if "games" in given and "matches" not in given:
        raise SettingError("games", "match play is counted in matches. Give that key in its place.")
    return {"games": values["games"], "matches": values["matches"] or limit or _MATCHES}


def as_judge(player: Player) -> Player:
    """A move that a rollout drops looked worse than it is, by up to 2 / drop² of its loss. So a judge drops late."""
    if isinstance(player, Rollout) and "drop" not in player.given:
        return replace(player, drop=_JUDGES_DROP)
    return player
