"""Sphinx's settings for `make docs`. Its sources are the repository's own Markdown files, so links work in both."""

import shutil
from importlib.metadata import version as version_of

from sphinx.application import Sphinx

project = "rlgames"
release = version_of(project)
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx_external_toc"]
include_patterns = ["*.md", "docs/*.md", "notebooks/*.md", "tests/data/README.md"]
external_toc_path = "docs/contents.yml"
myst_heading_anchors = 3
smartquotes = False

default_role = "code"  # so that docstrings mark code as Markdown does
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_show_copyright = html_copy_source = False


def _open_on_readme(app: Sphinx, error: Exception | None) -> None:
    if error is None:
        shutil.copy(app.outdir / "README.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.connect("build-finished", _open_on_readme)
