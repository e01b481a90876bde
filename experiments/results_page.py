"""A study's command line. It runs the parts that are named, and each writes its own block of docs/results.md.

The page's headings and findings are written by hand. A block lies between `<!-- STUDY PART -->` and `<!-- end -->`.
"""

import argparse
import platform
import subprocess
from collections.abc import Callable
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path

from experiments.study import sized, small_in
from rlgames.compiled.simd import HAS_WIDE_REGISTERS
from rlgames.folders import write_atomically
from rlgames.parallel import thread_count

PAGE = Path(__file__).parents[1] / "docs/results.md"
_END = "<!-- end -->"


def picture(name: str) -> Path:
    """Where a part saves a figure, which the page shows as `pictures/NAME`."""
    return sized(PAGE.parent / "pictures" / name, Path(name))


def around_block(page: str, study: str, part: str) -> tuple[str, str, str]:
    """The page up to a part's block, the block, and the rest."""
    start = f"<!-- {study} {part} -->"
    before, _, rest = page.partition(start)
    block, end, after = rest.partition(_END)
    if not end or "<!--" in block:
        raise SystemExit(f"{PAGE} has no place for this part. Add the lines {start} and {_END}")
    return before + start, block, end + after


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.partition(":")[2].strip() for line in lines if "model name" in line), platform.processor())
    cores, vectors = thread_count(None), " with AVX-512" * HAS_WIDE_REGISTERS  # which a large network gains much from
    return f"{cores} core{'s' * (cores > 1)} of {name}{vectors}"


def _version() -> str:
    """With the commit, in a checkout that has its history."""
    if not (PAGE.parents[1] / ".git").exists():
        return version("rlgames")
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=PAGE.parent, text=True)
    return f"{version('rlgames')} ({commit.strip()})"


def _publish(study: str, part: Callable[[], str]) -> None:
    """Under `--small`, the block goes to a file of its own."""
    name = part.__name__
    around_block(PAGE.read_text("utf-8"), study, name)  # so that a missing place costs no run
    stamp = f"*`python -m experiments.{study} {name}`, with rlgames {_version()} on {_machine()}.*"
    stamp = sized(stamp, "A trial at a tiny size. Its figures mean nothing, and are not of the sizes named here.")
    block = f"\n\n{part().strip()}\n\n{stamp}\n\n"
    before, _, after = around_block(PAGE.read_text("utf-8"), study, name)
    path, text = sized((PAGE, before + block + after), (Path(f"{study}-{name}.md"), block))
    write_atomically(path, text.encode())
    print(block, flush=True)


def main(script: str, *parts: Callable[[], str]) -> None:
    """Run the parts that the command line names, or all."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=f"any of: {', '.join(by_name)}")
    parser.add_argument("--small", type=Path, metavar="FOLDER", help="try the parts at a tiny size, in this folder")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(by_name):
        parser.error(f"there is no part {unknown.pop()}")
    with small_in(given.small) if given.small else nullcontext():
        for name in given.parts or by_name:
            _publish(Path(script).parent.name, by_name[name])
