"""A user's own models, encodings, optimisers and players, named as `FILE.py:NAME` or `package.module:NAME`.

Only a name that the user gives is imported. One that is read from a checkpoint or a run's folder goes through
`trusted_name` first.
"""

import hashlib
import re
import sys
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

from rlgames.errors import InputError, RunError, suggest
from rlgames.paths import user_path
from rlgames.signals import is_from_signal

_NAME = re.compile(r"(.+\.py):(\w+)|(\w+(?:\.\w+)*)[:.](?!py$)(\w+)")
_FILE_MODULE = "rlgames_own_"
_TORCH_OPTIMISERS = "torch.optim"  # part of torch, so naming one imports nothing


def is_own(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def _split(name: str) -> tuple[str, str]:
    found = _NAME.fullmatch(name)
    assert found
    return found[1] or found[3], found[2] or found[4]


def file_of(name: str) -> Path | None:
    """The file in `FILE.py:NAME`, and None for any other text."""
    found = _NAME.fullmatch(name)
    return user_path(found[1]) if found and found[1] else None


def name_of(code: Any) -> str | None:
    """The name under which `load` finds a class or function, if it is at the top level of its module."""
    module, name = getattr(code, "__module__", ""), getattr(code, "__name__", "")
    return f"{module}:{name}" if getattr(sys.modules.get(module), name, None) is code else None


def load(name: str) -> Callable[..., Any]:
    source, attribute = _split(name)
    with user_code_errors(name, InputError):
        module = _import_file(user_path(source).resolve()) if source.endswith(".py") else import_module(source)
    if not callable(code := getattr(module, attribute, None)):
        defined = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise InputError(f"{name}: {source} has no class or function {attribute}. {suggest(attribute, defined)}")
    return code  # type: ignore[no-any-return]


def with_options(code: Callable[..., Any], options: Mapping[str, Any]) -> Callable[..., Any]:
    """An instance of a class, or a function with its keywords filled in."""
    return code(**options) if isinstance(code, type) else partial(code, **options)


def trusted_name(stored: str, trusted: Collection[str]) -> str:
    """The user's own name for the code that a file names. The two must end alike, so the code may have moved."""
    if not is_own(stored) or _split(stored)[0] == _TORCH_OPTIMISERS or stored in trusted:
        return stored
    alike = {name for name in trusted if is_own(name) and _split(name)[1] == _split(stored)[1]}
    if len(alike) != 1:
        raise InputError(f"it needs the code {stored!r}, which runs only if you name it. Add that name to trust=[...].")
    return alike.pop()


def code_digest(names: Iterable[str]) -> str | None:
    """A fingerprint of the files that hold the own code among `names`, or None if there is none."""
    files = [
        getattr(sys.modules.get(load(name).__module__), "__file__", None) for name in sorted(filter(is_own, names))
    ]
    sources = [Path(file).read_bytes() for file in files if file]
    return hashlib.sha256(b"".join(sources)).hexdigest()[:8] if sources else None


def file_modules() -> list[ModuleType]:
    """The modules that were loaded from files, which another machine cannot import."""
    return [module for name, module in list(sys.modules.items()) if name.startswith(_FILE_MODULE)]


@contextmanager
def user_code_errors(name: str, kind: type[InputError | RunError]) -> Iterator[None]:
    """Turn a failure in a user's code into one line, with the place in that code where it happened."""
    with exit_as_error(name, kind):
        try:
            yield
        except Exception as error:
            cause = ": ".join(filter(None, (type(error).__name__, " ".join(str(error).split()))))
            raise kind(f"{name} failed: {cause}{_place(error)}") from error


@contextmanager
def exit_as_error(name: str = "your own code", kind: type[InputError | RunError] = RunError) -> Iterator[None]:
    """A user's code that calls `sys.exit` has failed, whatever its status. A signal's handler may still exit."""
    try:
        yield
    except SystemExit as error:
        if is_from_signal(error):
            raise
        status = "" if error.code is None else repr(error.code)
        raise kind(f"{name} failed: it called sys.exit({status}){_place(error)}") from error


def _place(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame.filename)]
    return f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""


def _is_users(file: str) -> bool:
    return not file.startswith(("<", sys.prefix + "/lib", sys.base_prefix + "/lib", str(Path(__file__).parent)))


def _import_file(path: Path) -> ModuleType:
    """Once for each content of the file, so that an edit in a running notebook is seen."""
    source = path.read_bytes()
    name = _FILE_MODULE + hashlib.sha256(bytes(path) + source).hexdigest()[:16]
    if name not in sys.modules:
        spec = util.spec_from_file_location(name, path)
        assert spec
        module = sys.modules[name] = util.module_from_spec(spec)
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # for the files beside it
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
