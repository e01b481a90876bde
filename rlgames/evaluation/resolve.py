"""From the keys that a user gave to a command that judges players, to the values of those that follow from them.

Only this module and those for a comparison's grid and sizes ask which keys were given.
"""

from rlgames.players import Network, Player
from rlgames.settings import Keys, SettingError, game_defaults

MAX_EXPORTED, _MAX_EXPORTED_MATCHES = 100_000, 1000
_MATCHES = 1000
_OPEN_LIMIT = 10_000_000  # games, where a rule ends the match and no limit is given


def resolve(plain: Keys, given: Keys) -> Keys:
    """The given values, and the defaults that depend on them. `plain` has the command's own defaults."""
    values, found = plain | given, Keys()
    if "opponent" in plain:
        found["opponent"] = given.get("opponent") or _usual_opponent(values["game"], plain["opponent"])
    if "match_length" in plain:
        found["cube"] = given.get("cube", bool(values["jacoby"] or values["match_length"]))
    if "matches" in plain:
        found |= _length_of_series(values, given)
    if "plies" in plain:
        has_rollouts = values["truncate"] is not None or values["trials"] is not None
        found["plies"] = given.get("plies", () if has_rollouts else plain["plies"])
    return given | found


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
