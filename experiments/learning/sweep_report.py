"""`rlgames report` on a study's sweep, for the page of results."""

import shlex
import shutil

from experiments.results_page import picture
from experiments.study import RUNS, command


def report(name: str, *words: str, figure: str | None = None) -> tuple[str, list[str]]:
    """A report's command, and its tables."""
    folder = RUNS / "learning" / f"{name}-report"
    shutil.rmtree(folder, ignore_errors=True)
    command("report", str(RUNS / "learning" / name), *words, f"out={folder}")
    if figure:
        shutil.copy(folder / "curves.png", picture(figure))
    return f"rlgames report {shlex.join([name, *words])}", (folder / "table.md").read_text("utf-8").split("\n\n")


def shell(*lines: str) -> str:
    return "\n".join(["```sh", *lines, "```"])
