"""Makes the manual's pictures, and the output in its `console` blocks: `python -m docs.illustrate [PART ...]`.

It needs Chromium, and about ten CPU minutes. It reuses the commands that are finished in runs/illustrate.
"""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from tensorboard.program import TensorBoard

from rlgames import api
from rlgames.games.backgammon import GAME
from rlgames.games.backgammon.dice import roll_of
from rlgames.games.backgammon.formats.notation import read_move
from rlgames.games.backgammon.formats.svg import Arrows, svg

DOCS = Path(__file__).parent
PICTURES, RUNS = DOCS / "pictures", (DOCS.parent / "runs/illustrate").resolve()
_CONSOLE_BLOCK = re.compile(r"^```console\n\$ (.*)\n(?s:.*?)```", re.MULTILINE)
_PASSING_LINE = re.compile(r"^(Compiling, |\w+: \d+%, ).*\n", re.MULTILINE)
_KEPT_LINES = 28, 2  # of a long output: its first, and its last
_KEPT_LINES_OF_CUBE = 22, 9  # whose answer comes last
_TERMINAL = {"COLUMNS": "100", "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
_BOARD_LABELS = {  # the middle of each, in pixels from the board's top left corner
    "Black's home board": (320, -8),
    "White's home board": (320, 408),
    "bar": (215, -8),
    "borne off": (424, 408),
    "White goes from 24 to 1": (110, 408),
}


def output_of(command: str) -> str:
    kept = RUNS / f"{hashlib.sha256(command.encode()).hexdigest()[:12]}.txt"
    if not kept.exists():
        print("$", command, flush=True)
        RUNS.mkdir(parents=True, exist_ok=True)
        output = subprocess.check_output(shlex.split(command), cwd=RUNS, env=os.environ | _TERMINAL, encoding="utf-8")
        kept.write_text("".join(f"{line.rstrip()}\n" for line in output.strip().splitlines()), "utf-8")
    return kept.read_text("utf-8")


def commands_on(page: str) -> list[str]:
    """Those of its `sh` blocks."""
    return re.findall(r"^rlgames .*", (DOCS / f"{page}.md").read_text("utf-8"), re.MULTILINE)


def report() -> None:
    """The tutorial's sweep, which the parts below use too."""
    for command in commands_on("tutorial"):
        output_of(command)
    shutil.copy(RUNS / "figure/curves.png", PICTURES / "report.png")


def _console_block(command: str) -> str:
    """Without the lines that a terminal shows only for a while. A long output loses its middle."""
    output = _PASSING_LINE.sub("", output_of(command)).replace("\n\n\n", "\n\n").replace(f"{RUNS}{os.sep}", "")
    lines = output.splitlines()
    first, last = _KEPT_LINES_OF_CUBE if "cube action" in output else _KEPT_LINES
    if len(lines) > first + last:
        lines[first:-last] = ["…"]
    return "\n".join(["```console", f"$ {command}", *lines, "```"])


def terminal() -> None:
    for page in sorted(DOCS.glob("*.md")):
        page.write_text(_CONSOLE_BLOCK.sub(lambda block: _console_block(block[1]), page.read_text("utf-8")), "utf-8")


def algorithms() -> None:
    """The curves of the first command on each one's page."""
    for name in ("td", "alphazero", "ppo", "distill"):
        output_of(f"{commands_on(name)[0]} out={name}")
        shutil.copy(api.resume(RUNS / name, quiet=True).figure, PICTURES / f"{name}.png")


def board() -> None:
    drawn = svg(GAME.start, [Arrows(read_move(GAME.start, roll_of((3, 1)), "8/5 6/5"), "#1f6feb")])
    labels = "".join(f'<text x="{x}" y="{y}">{text}</text>' for text, (x, y) in _BOARD_LABELS.items())
    size, font = 'width="480" height="445"', 'font-family="sans-serif" font-size="14" text-anchor="middle"'
    paper = f'<rect x="-10" y="-28" {size} fill="white"/>'
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="-10 -28 480 445" {size} {font}'
    text = f"<svg {frame}>{paper}{drawn}{labels}</svg>\n"
    (PICTURES / "board.svg").write_text(text, "utf-8")


@contextmanager
def _screenshot(name: str, address: str, width: int, height: int) -> Iterator[Page]:
    """It is taken once the block has made the page ready."""
    with sync_playwright() as driver, driver.chromium.launch(executable_path=shutil.which("chromium")) as browser:
        page = browser.new_page(viewport={"width": width, "height": height})
        page.goto(address)
        yield page
        page.screenshot(path=PICTURES / f"{name}.png")


def review() -> None:
    output_of(commands_on("review")[0])
    output_of("rlgames review match.mat out=review")
    with _screenshot("review", (RUNS / "review/review.html").as_uri(), 900, 1490) as page:
        page.wait_for_selector("article svg")


def tensorboard() -> None:
    server = TensorBoard()
    server.configure(logdir=str(RUNS / "lambda"), host="127.0.0.1", port=0, load_fast="false")
    with _screenshot("tensorboard", f"{server.launch()}?smoothing=0", 1500, 560) as page:
        page.wait_for_selector("scalar-card line-chart")
        page.get_by_role("button", name="Toggle settings side pane").click()
        page.wait_for_timeout(3000)  # for the charts to be drawn again


if __name__ == "__main__":
    parts = {part.__name__: part for part in (report, terminal, algorithms, board, review, tensorboard)}
    for name in sys.argv[1:] or parts:
        parts[name]()
