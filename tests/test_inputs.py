"""Files are read in the encodings that people save them in, and only within their limits."""

import os
from pathlib import Path

import pytest

from rlgames.inputs import MEGABYTE, RefusedFile, read_bytes, read_json, read_text, read_yaml_text
from tests.support import refused, succeeds

MOVES = "  1) 31: 8/5 6/5                 52: 13/8 13/11\r\n" * 300
NAMES = {
    ("Zoë Müller", "Søren"): "cp1252",
    ("José", "Ann"): "cp1252",
    ("Raphaël", "Ann"): "cp1252",
    ("François", "Jörg"): "cp1252",
    ("Иван", "Олег"): "cp1251",
    ("Dvořák", "Jiří"): "cp1250",
    ("Γιώργος", "Νίκος"): "cp1253",
    ("Çağrı", "Şükrü"): "cp1254",  # noqa: RUF001
}


@pytest.mark.parametrize("encoding", [None, "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("names", NAMES, ids=lambda names: NAMES[names])
def test_two_names_among_pages_of_moves_are_read_right(names, encoding):
    text = f" 5 point match\r\n\r\n Game 1\r\n {names[0]} : 0      {names[1]} : 0\r\n{MOVES}" * 3
    Path("match").write_bytes(text.encode(encoding or NAMES[names]))
    assert read_text(Path("match"), 1) == text


@pytest.mark.parametrize(
    "text", ["", "plain\n", "padded é\n\0\0\0", "Ann\x1b[31m : 0\n", "x\n" * 200_000 + "é"], ids=len
)
def test_utf_8_is_read_wherever_its_first_accent_is(text):
    Path("file").write_bytes(text.encode())
    assert read_text(Path("file"), 1) == text


def test_a_binary_file_is_not_text():
    Path("file").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4)
    with pytest.raises(RefusedFile, match="cannot read file: it is not text: line 3 has a zero byte"):
        read_text(Path("file"), 1)


def test_a_file_is_read_up_to_its_limit_and_refused_past_it():
    Path("file").write_bytes(bytes(MEGABYTE))
    assert len(read_bytes(Path("file"), 1)) == MEGABYTE
    os.truncate("file", MEGABYTE + 1)
    with pytest.raises(RefusedFile, match="it has over 1 MB"):
        read_bytes(Path("file"), 1)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_and_not_waited_for():
    os.mkfifo("pipe")
    with pytest.raises(RefusedFile, match="it is not a regular file"):
        read_bytes(Path("pipe"), 1)


@pytest.mark.parametrize("content", ["[" * 100_000, "1" * 5000, "{"], ids=len)
def test_json_that_python_cannot_hold_is_refused(content):
    Path("file").write_text(content)
    with pytest.raises(RefusedFile, match="it is not JSON"):
        read_json(Path("file"), 1)


def nested_aliases(merge=False):
    level = "a{0}: &a{0} {{<<: [{1}]}}\n" if merge else "a{0}: &a{0} [{1}]\n"
    return "a0: &a0 {x: 1}\n" + "".join(level.format(n + 1, ", ".join([f"*a{n}"] * 9)) for n in range(12))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (nested_aliases(), "over 100,000 values"),
        (nested_aliases(merge=True), "over 100,000 values"),
        (f"a: [&a {'x' * 60_000}, &b [{'*a, ' * 250}], [{'*b, ' * 250}]]", "over 1 MB, with its aliases"),
        ("a: &a [*a]", "over 100,000 values"),
        ("a: " + "[" * 5000, "not plain YAML"),
        ("a: " + "1" * 5000, "not plain YAML"),
        ("a: !!python/name:os.getcwd", "not plain YAML"),
    ],
    ids=lambda text: text[:20],
)
def test_yaml_that_stands_for_too_much_is_refused(content, cause):
    Path("file").write_text(content)
    with pytest.raises(RefusedFile, match=cause):
        read_yaml_text(Path("file"), 1)


def test_yaml_may_use_aliases():
    Path("file").write_text(text := "a: &a {x: 1}\nb: *a\n")
    assert read_yaml_text(Path("file"), 1) == text


@pytest.mark.parametrize("name", ["mine.YAML", "mine.Yml"])
def test_a_preset_may_have_capitals_in_its_suffix(rlgames, name):
    Path(name).write_text("games: 1234\n")
    assert "games: 1234" in succeeds(rlgames("train", f"experiment={name}", "--cfg", "job"))


def test_own_code_may_have_capitals_in_its_suffix(rlgames):
    Path("MINE.PY").write_text("def first(decision):\n    return decision.moves[0]\n")
    succeeds(rlgames("analyze", "player=MINE.PY:first", "dice=31"))


def test_a_preset_may_interpolate_but_not_without_end(rlgames):
    Path("mine.yaml").write_text("seed: 7\ngames: ${seed}\ntag: a${seed}_${games}\n")
    assert "tag: a7_7" in succeeds(rlgames("train", "experiment=mine.yaml", "--cfg", "job"))
    levels = "".join(f"  l{level + 1}: {f'${{options.l{level}}}' * 10}\n" for level in range(9))
    Path("mine.yaml").write_text(f"options:\n  l0: x\n{levels}")
    assert "could stand for over 20 MB" in refused(rlgames("train", "experiment=mine.yaml", "--cfg", "job"))
