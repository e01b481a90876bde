"""A user's own code, such as a game, a model or a player, named as `FILE.py:NAME` or `package.module:NAME`.

Only a name that the user gives is imported. One that is read from a checkpoint or a run's folder goes through
`trusted_name` first.
"""

import hashlib
import re
import sys
import threading
import traceback
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import import_module, util
from importlib.machinery import SourceFileLoader
from inspect import ismodule
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from rlgames.errors import InputError, RunError, suggest
from rlgames.inputs import read_bytes
from rlgames.paths import user_path
from rlgames.signals import is_from_signal

_NAME = re.compile(r"(.+\.py):(\w+)|(\w+(?:\.\w+)*)[:.](?!py$)(\w+)", re.IGNORECASE)
_MOST_MEGABYTES = 100
_FILE_MODULE = "rlgames_own_"
_TORCH_OPTIMISERS = "torch.optim"  # part of torch, so naming one imports nothing
_NOT_USERS = ("rlgames", "torch")
_LIBRARIES = (Path(sys.prefix, "lib"), Path(sys.base_prefix, "lib"), Path(__file__).parent)
_IMPORTING = threading.RLock()  # so that no thread finds a module that another is still running
_sources: dict[str, tuple[Path, bytes]] = {}  # of each module that came from a file, as it was when it was loaded
_installed: set[str] = set()  # the folders and files of the packages that a user has named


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


def find(name: str) -> Any:
    """Whatever the name stands for."""
    module, (source, attribute) = _module_of(name), _split(name)
    if not hasattr(module, attribute):
        defined = [key for key, value in vars(module).items() if not key.startswith("_") and not ismodule(value)]
        raise InputError(f"{name}: {source} has no {attribute}. {suggest(attribute, defined)}")
    return getattr(module, attribute)


def load(name: str) -> Callable[..., Any]:
    if not callable(code := find(name)):
        raise InputError(f"{name} must be a class or function, and is a {type(code).__name__}")
    return code  # type: ignore[no-any-return]


def _module_of(name: str) -> ModuleType:
    source = _split(name)[0]
    with user_code_errors(name, InputError):
        if path := file_of(name):
            return _import_file(path.resolve(), read_bytes(path, _MOST_MEGABYTES))
        if (package := source.partition(".")[0]) not in (*_NOT_USERS, "__main__") and (spec := util.find_spec(package)):
            _installed.update(spec.submodule_search_locations or filter(None, [spec.origin]))
        return import_module(source)


class Portable(NamedTuple):
    """The name of some code, with its file's content if it has one, so that another machine can load it too."""

    name: str
    file: tuple[Path, bytes] | None

    @classmethod
    def of(cls, name: str) -> "Portable":
        return cls(name, _sources.get(_module_of(name).__name__))

    def find(self) -> Any:
        if self.file is None:
            return find(self.name)
        with user_code_errors(self.name, InputError):
            return getattr(_import_file(*self.file), _split(self.name)[1])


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
    files = [getattr(_defining_module(name), "__file__", None) for name in sorted(filter(is_own, names))]
    sources = [Path(file).read_bytes() for file in files if file]
    return hashlib.sha256(b"".join(sources)).hexdigest()[:8] if sources else None


def _defining_module(name: str) -> ModuleType | None:
    code = find(name)
    return sys.modules.get(code.__module__) if callable(code) else _module_of(name)


def file_modules() -> list[ModuleType]:
    """The modules that were loaded from files, which another machine cannot import."""
    return [module for name, module in list(sys.modules.items()) if name.startswith(_FILE_MODULE)]


@contextmanager
def user_code_errors(
    name: str, kind: type[InputError | RunError], passing: tuple[type[Exception], ...] = ()
) -> Iterator[None]:
    """Turn a failure in a user's code into one line, with the place in that code where it happened.

    Errors of the types in `passing` are not the code's fault, and stay as they are.
    """
    with exit_as_error(name, kind):
        try:
            yield
        except passing:
            raise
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


def compiler_complaint(error: Exception) -> str:
    """The cause and the place in a user's code, from the many lines of one of numba's errors."""
    text = re.sub(r"\x1b\[\d+m", "", str(error))
    causes = re.findall(r"^\s*((?:Untyped|Unknown|Invalid|No impl|Cannot|NameError|Use of|NRT).*)", text, re.MULTILINE)
    places = [(file, line) for file, line in re.findall(r'File "(.+)", line (\d+)', text) if _is_users(file)]
    place = " ({}, line {})".format(*places[0]) if places else ""
    cause = causes[-1] if causes else text.strip().splitlines()[0]
    return f"{cause.rstrip(':.')}{place}. Its compiled functions need `@inline`, and cannot make arrays"


def _is_users(file: str) -> bool:
    if file.startswith("<"):
        return False
    path = Path(file).resolve()
    is_named = any(path == source for source, _ in _sources.values()) or _is_within(path, _installed)
    return is_named or not _is_within(path, _LIBRARIES)


def _is_within(path: Path, places: Iterable[str | Path]) -> bool:
    return any(path.is_relative_to(Path(place).resolve()) for place in places)


def _import_file(path: Path, source: bytes) -> ModuleType:
    """Once for each content of the file, so that an edit in a running notebook is seen."""
    name = _FILE_MODULE + hashlib.sha256(bytes(path) + source).hexdigest()[:16]
    with _IMPORTING:
        if name not in sys.modules:
            spec = util.spec_from_file_location(name, path, loader=SourceFileLoader(name, str(path)))
            assert spec
            module = sys.modules[name] = util.module_from_spec(spec)
            _sources[name] = path, source
            if str(path.parent) not in sys.path:
                sys.path.append(str(path.parent))  # for the files beside it
            try:
                exec(compile(source, path, "exec", dont_inherit=True), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]
