"""Loading a user's class from `FILE[:CLASS]`, and locating an error in the user's code."""

import copy
import inspect
import re
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from hbot import script_guard, user_imports
from hbot.errors import HbotError

OLD_SC2_HINT = (
    "it seems written for python-sc2 before version 5; import BotAI from sc2.bot_ai, run_game from sc2.main, "
    "Race and Difficulty from sc2.data, and ids from sc2.ids"
)
OLD_BOT_ATTRIBUTES = {"known_enemy_units": "all_enemy_units", "known_enemy_structures": "enemy_structures"}
GUARD_HINT = 'put that call under `if __name__ == "__main__":`'

type InstanceSource[Base] = Base | type[Base] | str | Path  # An instance, a class or `FILE[:CLASS]`.


def split_spec(spec: str) -> tuple[Path, str | None]:
    """Only a trailing `:identifier` names a class, so that drive letters work."""
    if match := re.fullmatch(r"(.{2,}):([^\W\d]\w*)", spec):
        return Path(match[1]).expanduser(), match[2]
    return Path(spec).expanduser(), None


def resolve_spec(spec: str) -> str:
    """Make the file of `spec` absolute. An identifier, such as `scripted`, is returned unchanged."""
    path, name = split_spec(spec)
    if spec.isidentifier():
        return spec
    return f"{path.resolve()}{f':{name}' if name else ''}" if path.is_file() else spec


def resolve_source[Source](source: Source) -> Source | str:
    """Make the file of a `FILE[:CLASS]` absolute. Return any other source unchanged."""
    return resolve_spec(str(source)) if source and isinstance(source, str | Path) else source


def resolve_instance[Base](source: InstanceSource[Base], base: type[Base], role: str) -> Base:
    """Return an instance of `base`. `role` names the argument in an error message."""
    if isinstance(source, str | Path):
        return load_instance(str(source), base)
    instance = source() if isinstance(source, type) and issubclass(source, base) else source
    if not isinstance(instance, base):
        actual = instance if isinstance(instance, type) else type(instance)
        raise HbotError(f"{role} must be an hbot.{base.__name__}, not {actual.__name__}")
    return instance


def copy_instances[Value](value: Value) -> Value:
    """Deep-copy the user's instances in `value`, so that no state is shared between games."""
    try:
        return copy.deepcopy(value)
    except TypeError as error:
        raise HbotError(f"cannot copy an instance for each game: {error}; pass its class instead") from error


def resolve_class[Base](source: type[Base] | str | Path, base: type[Base], role: str) -> type[Base]:
    if isinstance(source, str | Path):
        path, name = _split_file_spec(str(source))
        return _select_class(_import_file(path)[0], base, path, name)
    if not (isinstance(source, type) and issubclass(source, base)):
        raise HbotError(
            f"{role} must be a subclass of hbot.{base.__name__}, not an instance or another class"
        )
    return source


def _split_file_spec(spec: str) -> tuple[Path, str | None]:
    path, name = split_spec(spec)
    if not path.is_file():
        raise HbotError(f"{path} is not a file; pass the path of a Python file, as FILE or FILE:CLASS")
    return path, name


def load_instance[Base](spec: str, base: type[Base]) -> Base:
    """Return an instance of the named subclass of `base`, or of the file's only leaf subclass.

    If the file starts a game when it is run, the instance that it passes to that game takes precedence.
    """
    path, name = _split_file_spec(spec)
    full_path = path.resolve()  # The file's code may change the working directory.
    module, interception = _import_file(path)
    for bot in interception.bots if interception else ():
        if isinstance(bot, base) and name in (None, type(bot).__name__):
            return bot
    try:
        selected_class = _select_class(module, base, path, name)
    except HbotError as error:
        if interception:
            error.add_note(f"loading stopped where the file starts its own game; {GUARD_HINT}")
        raise
    try:
        return selected_class()
    except (Exception, SystemExit) as error:
        raise wrap_user_error(error, full_path, f"creating {selected_class.__name__}") from error


def wrap_user_error(error: BaseException, source: Path | type, operation: str) -> HbotError:
    """Return a one-line error that names `error`, `operation` and the innermost frame of user code."""
    if isinstance(source, type):
        source = Path(getattr(sys.modules.get(source.__module__), "__file__", None) or source.__name__)
    location = find_user_line(error, source) or source
    message = " ".join(str(error).split())
    cause = f"{location}: {operation} raised {type(error).__name__}{': ' * bool(message)}{message}"
    wrapped_error = HbotError("; ".join(filter(None, [cause, _get_hint(error, source)])))
    for note in getattr(error, "__notes__", ()):
        wrapped_error.add_note(note)
    return wrapped_error


def find_user_line(error: BaseException, source: Path) -> str | None:
    """Return `FILE:LINE` for the innermost frame of `error` in `source` or in another non-library file."""
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        frames.append((error.filename, error.lineno))
    for filename, line_number in reversed(frames):
        path = Path(filename).resolve()
        if path == source.resolve() or (path.is_file() and not user_imports.is_library_path(path)):
            return f"{path}:{line_number}"
    return None


def _get_hint(error: BaseException, source: Path) -> str:
    module: Any = None
    if isinstance(error, ImportError):
        module = sys.modules.get(error.name or "")
    elif isinstance(error, AttributeError):
        module = error.obj
        if replacement := OLD_BOT_ATTRIBUTES.get(error.name or ""):
            return f"that is the API of python-sc2 before version 5; use {replacement}"
    if not isinstance(module, ModuleType):
        return ""
    if module.__name__ in ("sc2", "sc2.constants"):
        return OLD_SC2_HINT
    if (shadowed_path := user_imports.find_shadowed_file(module)) and shadowed_path != source.resolve():
        return f"{shadowed_path} has the name of a library module, which takes precedence; rename it"
    return ""


def _select_class[Base](module: ModuleType, base: type[Base], path: Path, name: str | None) -> type[Base]:
    subclasses = {
        key: value
        for key, value in vars(module).items()
        if inspect.isclass(value) and issubclass(value, base) and value is not base
    }
    if name in subclasses:
        return subclasses[name]
    local_classes = {value: key for key, value in subclasses.items() if value.__module__ == module.__name__}
    candidates = local_classes or {
        value: key
        for key, value in subclasses.items()
        if value.__module__.split(".")[0] not in ("hbot", "sc2")
    }
    if name is not None:
        available = ", ".join(candidates.values()) or "none"
        raise HbotError(f"{path} has no {base.__name__} named {name}; it has {available}")
    leaves = [
        candidate
        for candidate in candidates
        if not any(other is not candidate and issubclass(other, candidate) for other in candidates)
    ]
    if not leaves:
        raise HbotError(f"{path} defines no subclass of {base.__name__}")
    if len(leaves) > 1:
        names = [candidates[leaf] for leaf in leaves]
        raise HbotError(
            f"{path} has several {base.__name__} classes ({', '.join(names)}); "
            f"name one, as in {path}:{names[0]}"
        )
    return leaves[0]


def _import_file(path: Path) -> tuple[ModuleType, script_guard.GameIntercepted | None]:
    """Run the file to its end, or to the call with which it would start its own game."""
    full_path = path.resolve()
    module: Any = None
    try:
        with script_guard.intercept_games(full_path):
            module, needs_execution = user_imports.create_module(full_path)
            if needs_execution:
                module.__loader__.exec_module(module)
    except script_guard.GameIntercepted as interception:
        frames = traceback.extract_tb(interception.__traceback__)
        if module and all(Path(frame.filename) == full_path for frame in frames if frame.name == "<module>"):
            return module, interception
        location = find_user_line(interception, full_path)
        raise HbotError(f"{location} starts a game when it is imported; {GUARD_HINT}") from None
    except (Exception, SystemExit) as error:
        raise wrap_user_error(error, full_path, "loading it") from error
    return module, None
