"""The files of positions that rlgames ships, which a setting names as `shipped:NAME`."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rlgames.errors import InputError

if TYPE_CHECKING:
    from rlgames.games.contract import Game

SHIPPED = "shipped:"
BENCHMARK = f"{SHIPPED}benchmark"


def file_named(game: "Game", name: str | Path, key: str, kind: Literal["positions", "starts"]) -> str | Path:
    """The file that the setting `key` names. `kind` is that of the shipped files: graded positions, or starts."""
    from rlgames.models.checkpoint import shipped_files  # which loads numba, while help needs only the names above

    if not str(name).startswith(SHIPPED):
        return name
    shipped, wanted = shipped_files(game.name, kind), str(name).removeprefix(SHIPPED)
    if wanted not in shipped:
        advice = f"Give a file of {kind}{''.join(f', or {SHIPPED}{other}' for other in shipped)}."
        if kind == "positions" and game.has_dice:
            advice += " `rlgames label` makes one."
        raise InputError(f"{key}: rlgames ships no `{wanted}` for {game.name}. {advice}")
    return shipped[wanted]
