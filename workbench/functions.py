"""A user's own functions: finding one by its name or its file, naming it, and showing where it failed."""

import hashlib
import inspect
import sys
import sysconfig
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from itertools import dropwhile
from pathlib import Path
from types import ModuleType
from typing import Any

from workbench.errors import PASSING, InputError, Stopped

Function = Callable[..., Any]

_LONGEST_NAMED_VALUE = 25
_FILE = "__named_on_its_own__"  # marks a module that `file.py:function` has loaded
_PACKAGE = Path(__file__).parent
_LIBRARIES = (_PACKAGE, Path(sysconfig.get_path("stdlib")))


def resolved(given: object, kind: str, table: Mapping[str, Any]) -> Any:
    """A function as it is, what `table` has under a name, or the function that `file.py:function` names."""
    if callable(given):
        return given
    if isinstance(given, str) and given in table:
        return table[given]
    file, _, name = given.rpartition(":") if isinstance(given, str) else ("", "", "")
    if not file.endswith(".py"):
        raise InputError(
            f"{given!r} is not a {kind}. Choose from {', '.join(table)}, or give a function or file.py:function."
        )
    function = getattr(_module_of(Path(file).expanduser().resolve()), name, None)
    if not callable(function):
        raise InputError(f"{file} has no function named {name!r}.")
    return function


def name_of(function: Function | str, table: Mapping[str, Any] | None = None) -> str:
    """What tables and stored runs call a function. One of a user's never passes for one in `table`."""
    if isinstance(function, str):
        return function
    if ours := [name for name, each in (table or {}).items() if each is function]:
        return ours[0]
    if isinstance(function, partial):
        given = {k: f"{k}={name_of(v) if callable(v) else repr(v)}" for k, v in function.keywords.items()}
        plain = [
            text for name, text in given.items() if len(text) < len(name) + _LONGEST_NAMED_VALUE and "<" not in text
        ]
        name = name_of(function.func, table)
        return f"{name}({', '.join(plain)})" if plain or name in (table or {}) else name
    name = getattr(function, "__name__", type(function).__name__).strip("<>")
    return f"{name} (yours)" if name in (table or {}) else name


def code_of(function: Function | str, table: Mapping[str, Any] | None = None) -> str:
    """A function as Python that stands for it in the notebook that has defined it."""
    if isinstance(function, str) or name_of(function, table) in (table or {}):
        return repr(name_of(function, table))
    if isinstance(function, partial):
        given = [*map(repr, function.args), *(f"{name}={value!r}" for name, value in function.keywords.items())]
        name = name_of(function.func, table)
        inner = f"wb.methods.{name}" if name in (table or {}) else code_of(function.func)
        return f"functools.partial({', '.join([inner, *given])})"
    if file := getattr(function, "__globals__", {}).get(_FILE):
        return repr(f"{file}:{function.__name__}")
    variables = (name for name, value in vars(sys.modules["__main__"]).items() if value is function and name[0] != "_")
    return next(variables, None) or getattr(function, "python", None) or name_of(function)


def is_users(namespace: Mapping[str, Any]) -> bool:
    """Whether a module's variables are those of a notebook or a file of the user's, not of an installed library."""
    if not namespace.get("__file__"):
        return str(namespace.get("__name__")).partition(".")[0] not in sys.stdlib_module_names
    file = Path(namespace["__file__"])
    return {"site-packages", "dist-packages"}.isdisjoint(file.parts) and not any(map(file.is_relative_to, _LIBRARIES))


def users_traceback(error: BaseException) -> str:
    """The user's own lines that led to an error after we called their function; empty for any other error."""
    if isinstance(error, (*PASSING, Stopped)):
        return ""
    frames = traceback.walk_tb(error.__traceback__)
    called = dropwhile(lambda each: not Path(each[0].f_code.co_filename).is_relative_to(_PACKAGE), frames)
    lines = traceback.StackSummary.extract(each for each in called if is_users(each[0].f_globals)).format()
    said = "".join(traceback.format_exception_only(error)).rstrip()
    return f"Traceback of your function:\n{''.join(lines)}{said}" if lines else ""


def _module_of(path: Path) -> ModuleType:
    """Run once for each content of the file, so an edit is seen without a restart."""
    import cloudpickle

    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    name = f"_file_{hashlib.sha256(bytes(path) + source).hexdigest()[:12]}"
    if name in sys.modules:
        return sys.modules[name]
    try:
        code = compile(source, path, "exec")
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path} is not valid Python: {error}.") from None
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # as a script does, it may import the files beside it
    module = sys.modules[name] = ModuleType(name)
    vars(module).update({"__file__": str(path), _FILE: str(path)})
    try:
        exec(code, vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    cloudpickle.register_pickle_by_value(module)  # a worker on another machine lacks the file
    return module


def latest(function: Any) -> Any:
    """What a function's own name stands for now, which is another function once its cell has been run again."""
    if not inspect.isfunction(function) or function.__qualname__ != function.__name__:
        return function
    now = inspect.unwrap(function).__globals__.get(function.__name__)
    return now if inspect.isfunction(now) and now.__qualname__ == function.__qualname__ else function
