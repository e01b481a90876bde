import os
from pathlib import Path


def user_path(name: str | Path) -> Path:
    """With `~` expanded. As in a shell, `~word` stays as it is if there is no such user."""
    return Path(os.path.expanduser(name))  # noqa: PTH111 (a Path's own method raises)
