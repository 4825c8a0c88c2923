"""The on-disk cache of numba's machine code, shared by every installation of the same source."""

import getpass
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from llvmlite import binding as llvm
from numba.core import caching


def get_cache_directory(source_paths: Iterable[Path]) -> Path:
    """Return a directory named by a digest of `source_paths`, the compiler and the processor.

    numba's own key covers only the entry point's file, so it would miss an edit to a callee.
    """
    platform = (numba.__version__, sys.implementation.cache_tag, llvm.get_host_cpu_name())
    digest = hashlib.sha256(repr(platform).encode() + b"".join(map(Path.read_bytes, source_paths)))
    name = digest.hexdigest()[:16]
    root = (
        Path(numba.config.CACHE_DIR, "hbot")
        if numba.config.CACHE_DIR
        else platformdirs.user_cache_path("hbot")
    )
    try:
        (root / name).mkdir(parents=True, exist_ok=True)
    except OSError:  # A read-only HOME. Worker processes still need to share one compilation.
        return _get_private_temp_directory() / name
    return root / name


def compile_cached[Function: Callable[..., Any]](
    function: Function, cache_directory: Path, **options: Any
) -> Function:
    """Wrap `function` in a numba dispatcher that keeps its machine code in `cache_directory`."""

    class Locator(caching.UserWideCacheLocator):
        @classmethod
        def from_function(cls, py_func: Function, py_file: str) -> "Locator":
            return cls(py_func, py_file)

        def get_cache_path(self) -> str:
            return str(cache_directory)

    class CacheImplementation(caching.CompileResultCacheImpl):
        _locator_classes = (Locator,)

    class Cache(_FaultTolerantCache):
        _impl_class = CacheImplementation

    dispatcher = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    dispatcher._cache = Cache(function)
    return cast(Function, dispatcher)


class _FaultTolerantCache(caching.FunctionCache):
    """Treats a truncated file as a cache miss, and an unwritable directory as no cache."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(signature, target_context)
        except (OSError, EOFError, pickle.UnpicklingError):
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compile_result)


def _get_private_temp_directory() -> Path:
    """Cache files are pickles, so a directory that another user can write to is never used."""
    user = getpass.getuser() if sys.platform == "win32" else os.getuid()
    directory = Path(tempfile.gettempdir(), f"hbot-cache-{user}")
    directory.mkdir(mode=0o700, exist_ok=True)
    status = directory.lstat()
    if sys.platform != "win32" and (status.st_uid != user or status.st_mode & 0o077):
        return Path(tempfile.mkdtemp(prefix="hbot-cache-"))
    return directory
