"""Find the IDs in a pasted text, among the labels, boards and analysis that programs copy with them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from rlgames.errors import InputError

_DIGIT = "[A-Za-z0-9+/]"  # of base 64
_WORD = re.compile(rf"{_DIGIT}+")
_XGID = r"[-A-Za-z]{26}:\d{1,9}:-?[01]:-?1:(?:[0-6]{2}|[DBR])(?::\d{1,9}){0,5}"
_BARE = re.compile(rf"({_DIGIT}{{14}})(?::({_DIGIT}{{12}}))?|(?i:XGID=)?({_XGID})")
_LOOSE_XGID = re.compile(rf"(?:(?i:XGID) *= *|(?<![-A-Za-z]))({_XGID})(?!:?\w)")
_BROKEN_XGID = re.compile(r"XGID *=|[-a-z]{20}:\d", re.IGNORECASE)
_LABELLED = re.compile(rf"(position|gnubg|match)[- ]?ID *[:=] *({_DIGIT}+)", re.IGNORECASE)
_JOINED = re.compile(rf"(?<!{_DIGIT})({_DIGIT}{{14}}):({_DIGIT}+)")
_POSITION_LENGTH, _MATCH_LENGTH = 14, 12
_MATCH_ENDINGS = ("AA", "AE")  # unless a score is above 31
_BASE_64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_MOST_CHECKERS = 30
_EXCERPT = 70  # characters


class Identifiers(NamedTuple):
    position: str | None
    match: str | None
    xgid: str | None  # without `XGID=`


def find_identifiers(text: str) -> Identifiers:
    """At most one of each kind. Labels are translated, so an ID is also known by its shape alone."""
    text = unicodedata.normalize("NFKC", text).replace("\t", " ")  # which makes odd spaces and colons plain
    text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")  # those are invisible
    if bare := _BARE.fullmatch("".join(text.split())):
        return Identifiers(*bare.groups())

    xgids, text = _LOOSE_XGID.findall(text), _LOOSE_XGID.sub(" ", text)
    if _BROKEN_XGID.search(text):
        raise InputError("its XGID is cut short or damaged")
    words = _WORD.findall(text)
    positions = [word for word in words if _looks_like_position_id(word)]
    matches = [word for word in words if len(word) == _MATCH_LENGTH and word.endswith(_MATCH_ENDINGS)]
    for label, word in _LABELLED.findall(text):
        is_match = label.lower() == "match" or (label.lower() == "gnubg" and word in matches)
        (matches if is_match else positions).append(word)
    matches += [match for position, match in _JOINED.findall(text) if position in positions]
    position, match = _only("Position ID", positions, _POSITION_LENGTH), _only("Match ID", matches, _MATCH_LENGTH)
    return Identifiers(position, match, _only("XGID", xgids))


def excerpt(text: str) -> str:
    """The text in quotes, cut to fit a message of one line."""
    return repr(text if len(text) <= _EXCERPT else " ".join(text.split())[:_EXCERPT] + "...")


def _looks_like_position_id(word: str) -> bool:
    """One has a set bit for each checker, and ends in four bits of padding. Ordinary words set more bits."""
    values = [_BASE_64.index(letter) for letter in word]
    checkers = sum(value.bit_count() for value in values)
    return len(word) == _POSITION_LENGTH and values[-1] % 16 == 0 and checkers <= _MOST_CHECKERS


def _only(kind: str, found: Iterable[str], length: int | None = None) -> str | None:
    distinct = list(dict.fromkeys(found))
    for word in distinct:
        if length not in (None, len(word)):
            raise InputError(f"its {kind} {word} has {len(word)} characters, and should have {length}")
    if len(distinct) > 1:
        raise InputError(f"it holds two different {kind}s, {distinct[0]} and {distinct[1]}. Give only one")
    return distinct[0] if distinct else None
