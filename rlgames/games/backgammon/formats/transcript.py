"""What a match file says, in whichever format, before any move is replayed."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from rlgames.errors import InputError


class Kind(StrEnum):
    """Of an action in a match file."""

    ROLL, DOUBLE, TAKE, PASS, BEAVER = "roll", "double", "take", "pass", "beaver"
    WIN, LOSS, RESIGNATION = "win", "loss", "resignation"
    SET_UP = "set_up"
    GAP = "gap"  # the file leaves something out here, so the board is not known


class NotAMatch(InputError):
    """A file holds something else, and not a damaged match."""


class SetUp(NamedTuple):
    """What a file sets by hand. None is left as it is."""

    counts: Sequence[Sequence[int]] | None = None  # of sides 0 and 1, on their own points 1 to 24 and their bars
    cube: int | None = None
    owner: int | None = None  # as side 0 sees it

    @classmethod
    def of_xg_slots(cls, slots: Sequence[int], cube: int | None = None, owner: int | None = None) -> "SetUp":
        """From eXtreme Gammon's 26 slots: side 1's bar, then side 0's points and bar. Side 1 counts below 0."""
        return cls(([max(count, 0) for count in slots[1:]], [max(-count, 0) for count in slots[-2::-1]]), cube, owner)

    @property
    def turned(self) -> "SetUp":
        return SetUp(self.counts and self.counts[::-1], self.cube, self.owner and -self.owner)


class Action(NamedTuple):
    line: int  # in a format without lines, the number of the move in its game
    side: int
    kind: Kind
    text: str = ""  # as in a Jellyfish match: `31: 8/5 6/5` for a roll, and otherwise what follows the first word
    set_up: SetUp = SetUp()


@dataclass
class GameTranscript:
    line: int  # of its heading. In a format without lines, the number of the game
    names: tuple[str, str]
    scores: tuple[int, int]
    actions: list[Action] = field(default_factory=list)
    has_lines: bool = True
    is_crawford: bool | None = None  # if the file says
    gains: tuple[int, int] | None = None  # in a money session: what each side's score has risen by in the next game

    def __post_init__(self) -> None:
        """An accent may be stored apart from its letter, which would make one player two."""
        self.names = unicodedata.normalize("NFC", self.names[0]), unicodedata.normalize("NFC", self.names[1])

    def place(self, action: Action | None = None) -> str:
        """Where the game, or one of its actions, is in the file: `line 12`, or `game 2, move 7`."""
        if self.has_lines:
            return f"line {action.line if action else self.line}"
        return f"game {self.line}, move {action.line}" if action else f"game {self.line}"

    def note(self, text: str, action: Action | None = None) -> str:
        return f"{self.place(action).capitalize()}: {text}."

    def error(self, cause: str, action: Action | None = None) -> InputError:
        return InputError(f"{self.place(action)}: {cause}")

    def add(self, side: int, kind: Kind, text: str = "", set_up: SetUp | None = None) -> None:
        """For formats without lines. Each roll and each cube action is a move."""
        last = self.actions[-1] if self.actions else None
        move = last.line + (last.kind not in (Kind.SET_UP, Kind.GAP)) if last else 1
        self.actions.append(Action(move, side, kind, text, set_up or SetUp()))

    def has(self, kind: Kind) -> bool:
        return any(action.kind == kind for action in self.actions)


@dataclass
class Transcript:
    length: int = 0  # 0 for money
    tags: dict[str, str] = field(default_factory=dict)  # as in a Jellyfish match, by their names in lower case
    comments: list[str] = field(default_factory=list)
    games: list[GameTranscript] = field(default_factory=list)

    def tag(self, name: str) -> str:
        """Its value in lower case, or nothing."""
        return self.tags.get(name, "").strip().lower()


def roll_text(dice: Sequence[int | str], hops: Sequence[tuple[int, int]] | None) -> str:
    """The text of a roll's action. `hops` has 25 for the bar and 0 for off, and is None if the play is not recorded."""
    play = "???" if hops is None else " ".join(f"{source}/{target}" for source, target in hops)
    return f"{dice[0]}{dice[1]}: {play}".strip()
