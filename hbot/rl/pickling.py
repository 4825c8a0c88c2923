"""Pickling for another process, including classes that it cannot import by name."""

import functools
import io
import pickle
import sys
from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from importlib.machinery import ModuleSpec
from multiprocessing.reduction import ForkingPickler
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from hbot import user_imports
from hbot.errors import HbotError

_LRU_CACHE_TYPE = type(functools.cache(len))


def serialize(obj: object, *, share_memory: bool = False) -> bytes:
    """Return bytes for `pickle.loads`. Classes from `__main__` or a user's file are stored by value.

    Tensors are copied, unless `share_memory` is set. That is valid only while a process is being spawned,
    and also passes the handles of shared arrays.
    """
    buffer = io.BytesIO()
    with ExitStack() as stack:
        registered_names = cloudpickle.list_registry_pickle_by_value()
        for module in _iter_unimportable_modules():
            if module.__name__ not in registered_names:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            _Pickler(buffer, share_memory).dump(obj)
        except (pickle.PicklingError, TypeError) as error:
            raise HbotError(
                f"cannot send your classes to a worker process: {error}; "
                "create that object inside the method that uses it"
            ) from error
    return pickle.dumps(_Envelope(buffer.getvalue()))


class _Pickler(cloudpickle.Pickler):
    dispatch_table: Any

    def __init__(self, file: io.BytesIO, share_memory: bool) -> None:
        if share_memory:
            self.dispatch_table = ChainMap(self.dispatch_table, ForkingPickler(file).dispatch_table)
        super().__init__(file)

    def reducer_override(self, obj: Any) -> Any:
        """cloudpickle stores an `lru_cache` wrapper by name, even if its module cannot be imported."""
        if isinstance(obj, _LRU_CACHE_TYPE):
            package_name = obj.__module__.partition(".")[0]
            by_value_names = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
            if package_name in by_value_names or package_name not in sys.modules:
                return _wrap_in_lru_cache, (obj.__wrapped__, obj.cache_parameters())
        return super().reducer_override(obj)


class _Envelope:
    """Unpickles as its payload, after making the sender's helper modules importable."""

    def __init__(self, payload: bytes) -> None:
        self._payload = payload

    def __reduce__(self) -> tuple[Any, ...]:
        directories = (Path(entry).resolve() for entry in sys.path)
        user_directories = [str(path) for path in directories if not user_imports.is_library_path(path)]
        return _load_payload, (self._payload, user_directories)


def _load_payload(payload: bytes, user_directories: list[str]) -> Any:
    known_directories = {str(Path(entry).resolve()) for entry in sys.path}
    sys.path.extend(directory for directory in user_directories if directory not in known_directories)
    return pickle.loads(payload)


def _wrap_in_lru_cache(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**parameters)(function)


def _iter_unimportable_modules() -> Iterator[ModuleType]:
    """Yield the user's top-level modules that an import of their name would not load."""
    for name, module in list(sys.modules.items()):
        if "." in name or name in sys.stdlib_module_names or getattr(module, "__name__", None) != name:
            continue
        location = _get_location(getattr(module, "__spec__", None))
        if location is None or user_imports.is_library_path(Path(location).resolve()):
            continue
        if location != _get_location(_find_spec(name)):
            yield module


def _find_spec(name: str) -> ModuleSpec | None:
    """Unlike `importlib.util.find_spec`, ignore `sys.modules`."""
    return next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)


def _get_location(spec: ModuleSpec | None) -> str | None:
    """Return a package's first directory, or a module's file."""
    if spec is None:
        return None
    return next(iter(spec.submodule_search_locations or ()), spec.origin if spec.has_location else None)
