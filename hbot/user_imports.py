"""Importing a user's file with the package and helper modules that it expects."""

import ast
import hashlib
import importlib
import importlib.machinery
import importlib.util
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from hbot import file_io

PROJECT_MARKERS = ("run.py", "ladderbots.json", "pyproject.toml", ".git")

_added_directories: list[Path] = []  # The entries that this module appended to sys.path.
_search_directories: set[Path] = set()  # Those, and the ones that were already on sys.path.


class _EntryLoader(importlib.machinery.SourceFileLoader):
    """Marks a module that `create_module` made, as opposed to one that an import statement loaded."""


def create_module(path: Path) -> tuple[ModuleType, bool]:
    """Register the module for the absolute `path`, and return it and whether it still has to be executed."""
    package = _find_package(path)
    _add_search_directories(_list_search_directories(path, package))
    if package is None:
        name = _get_private_name(path)  # A user's `random.py` must not replace another module.
    else:
        parts = [_import_package(package), *path.relative_to(package).with_suffix("").parts]
        parent = importlib.import_module(".".join(parts[:-1]))
        if parts[-1] == "__init__":
            return parent, False
        name = ".".join([*parts[:-1], parts[-1].replace(".", "_")])
        if (module := sys.modules.get(name)) and not isinstance(module.__loader__, _EntryLoader):
            return module, False
    spec = importlib.util.spec_from_file_location(name, path, loader=_EntryLoader(name, str(path)))
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if package is not None:
        setattr(parent, name.rpartition(".")[2], module)
    return module, True


@contextmanager
def isolate_modules() -> Iterator[None]:
    """On exit, unload the user's modules that were imported inside, so that the next load runs them again."""
    module_names, path_entries, previous = set(sys.modules), set(sys.path), list(_added_directories)
    try:
        yield
    finally:
        # A bot may put further directories on sys.path.
        new_entries = {Path(entry).resolve() for entry in set(sys.path) - path_entries}
        directories = _search_directories | {entry for entry in new_entries if not is_library_path(entry)}
        for name in _list_modules_in(directories, set(sys.modules) - module_names):
            _unload_package(name)
        _set_added_directories(previous)
        sys.path[:] = [entry for entry in sys.path if entry in path_entries or is_installed(entry)]


class ImportState:
    """One bot's own `sys.path` and user modules. A new instance has no user module loaded."""

    def __init__(self) -> None:
        # The other bot's directories stay searchable, but after those of the file that this one loads.
        self._added_directories = [Path(entry).resolve() for entry in sys.path if not is_installed(entry)]
        self._path = [*filter(is_installed, sys.path), *map(str, self._added_directories)]
        self._finders: dict[str, Any] = {}
        self._modules: dict[str, ModuleType] = {}
        self._module_count = -1  # The length of sys.modules after the latest `restore`.

    def save(self) -> None:
        """Move the user's modules out of `sys.modules`."""
        names = self._modules if len(sys.modules) == self._module_count else _list_user_modules()
        self._modules = {name: sys.modules.pop(name) for name in names if name in sys.modules}
        self._path, self._added_directories = list(sys.path), list(_added_directories)
        self._finders = sys.path_importer_cache

    def restore(self) -> None:
        sys.modules.update(self._modules)
        sys.path[:], _added_directories[:] = self._path, self._added_directories
        sys.path_importer_cache, self._module_count = self._finders, len(sys.modules)


def _list_user_modules() -> list[str]:
    """List the loaded modules that can be loaded a second time, and are not part of a library."""
    modules = dict(sys.modules)
    packages = {
        name
        for name, module in modules.items()
        if "." not in name
        and name not in sys.stdlib_module_names
        and not name.startswith("__")
        and (locations := _get_locations(module))
        and not any(map(is_installed, locations))
    }
    names = [name for name in modules if name.partition(".")[0] in packages]
    packages -= {name.partition(".")[0] for name in names if _is_extension(modules[name])}
    return [name for name in names if name.partition(".")[0] in packages]


def is_installed(location: str | Path) -> bool:
    """Like `is_library_path`, but also true for the site-packages of another environment."""
    path = Path(location)
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts) or is_library_path(path.resolve())


def _is_extension(module: ModuleType) -> bool:
    return isinstance(getattr(module, "__loader__", None), importlib.machinery.ExtensionFileLoader)


def is_library_path(path: Path) -> bool:
    """Whether the absolute `path` is in the standard library, site-packages, hbot or python-sc2."""
    roots = [sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()]
    for package in ("hbot", "sc2"):
        roots += getattr(sys.modules.get(package), "__path__", ())
    return any(path.is_relative_to(Path(root).resolve()) for root in roots)


def find_shadowed_file(module: ModuleType) -> Path | None:
    """Return the user's file that an import skipped in favor of the library `module` of the same name."""
    locations = _get_locations(module)
    if any(location.parent in _search_directories for location in locations):
        return None
    candidates = (directory / f"{module.__name__}.py" for directory in _added_directories)
    return next(filter(Path.is_file, candidates), None)


def _find_package(path: Path) -> Path | None:
    """Return the top-level package of `path`, if it imports from one. It need not have an `__init__.py`."""
    packages = []
    for node in ast.walk(ast.parse(path.read_bytes(), str(path))):
        if isinstance(node, ast.ImportFrom) and node.level:
            package = path.parents[min(node.level, len(path.parents)) - 1]
            packages.append(_find_outermost_package(package))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                packages += _match_ancestor(path, *f"{prefix}{alias.name}".split(".")[:2])
    return min(packages, key=lambda package: len(package.parts), default=None)


def _match_ancestor(path: Path, package_name: str, member: str = "") -> list[Path]:
    """List the nearest ancestor of `path` that `import package_name.member` refers to, if there is one."""
    sibling = path.with_name(f"{package_name}.py")
    for directory in path.parents:
        if directory.name == package_name and not _is_name_reserved(directory):
            has_member = member and ((directory / member).is_dir() or (directory / f"{member}.py").is_file())
            if has_member or (_has_init(directory) and (sibling == path or not sibling.is_file())):
                return [directory]
    return []


def _find_outermost_package(directory: Path) -> Path:
    while _has_init(directory.parent) and directory != directory.parent:
        directory = directory.parent
    return directory


def _has_init(directory: Path) -> bool:
    return (directory / "__init__.py").is_file()


def _is_name_reserved(package: Path) -> bool:
    """Whether the name of the directory `package` belongs to a module that hbot must not replace."""
    if package.name in sys.stdlib_module_names or not package.name.isidentifier():
        return True
    module = sys.modules.get(package.name)
    locations = _get_locations(module)
    is_replaceable = package in locations or any(path.parent in _added_directories for path in locations)
    return module is not None and not is_replaceable


def _import_package(package: Path) -> str:
    """Import by location: by name, `bot/bot.py` would take precedence over a `bot/` with no `__init__.py`."""
    name = _get_private_name(package) if _is_name_reserved(package) else package.name
    if package in _get_locations(sys.modules.get(name)):
        return name
    _unload_package(name)
    if _has_init(package):
        spec = importlib.util.spec_from_file_location(name, package / "__init__.py")
    else:
        spec = importlib.machinery.ModuleSpec(name, None, is_package=True)
    assert spec is not None and spec.submodule_search_locations is not None
    spec.submodule_search_locations[:] = [str(package)]
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        if spec.loader:
            spec.loader.exec_module(module)
    except BaseException:
        _unload_package(name)
        raise
    return name


def _list_search_directories(path: Path, package: Path | None) -> list[Path]:
    if path.is_relative_to(file_io.get_bundled_directory("options").resolve()):
        return [path.parent]
    directories = [package.parent, path.parent] if package else [path.parent]
    if _has_init(path.parent):
        directories.append(_find_outermost_package(path.parent).parent)
    if (working_directory := Path.cwd()) in path.parents:  # As with `python -m`.
        directories.append(working_directory)
    project_roots = (root for root in path.parents if any((root / name).exists() for name in PROJECT_MARKERS))
    return list(dict.fromkeys([*directories, next(project_roots, path.parent)]))


def _add_search_directories(directories: list[Path]) -> None:
    """Search `directories` after the libraries, and before the directories of files loaded earlier."""
    importlib.invalidate_caches()
    earlier = [directory for directory in _added_directories if directory not in directories]
    for name in _list_modules_in(set(earlier), list(sys.modules)):
        if any((entry / f"{name}.py").is_file() or (entry / name).is_dir() for entry in directories):
            _unload_package(name)
    appended = [entry for entry in directories if entry in _added_directories or str(entry) not in sys.path]
    _search_directories.update(entry for entry in directories if not is_library_path(entry))
    _set_added_directories(appended + earlier)


def _set_added_directories(directories: list[Path]) -> None:
    previous = set(map(str, _added_directories))
    sys.path[:] = [entry for entry in sys.path if entry not in previous] + list(map(str, directories))
    _added_directories[:] = directories


def _list_modules_in(directories: set[Path], names: Iterable[str]) -> list[str]:
    """List the top-level modules among `names` that were loaded directly from one of `directories`."""
    if not directories:
        return []
    return [
        name
        for name in names
        if "." not in name
        and not name.startswith("hbot_user_file_")
        and any(location.parent in directories for location in _get_locations(sys.modules.get(name)))
    ]


def _get_locations(module: ModuleType | None) -> list[Path]:
    """Return a package's directories, or a plain module's file."""
    spec = getattr(module, "__spec__", None)
    if spec is None:
        return []
    locations = spec.submodule_search_locations or ([spec.origin] if spec.has_location else [])
    return [Path(location) for location in locations]


def _unload_package(name: str) -> None:
    """A package with a compiled extension stays, since an extension cannot be initialized twice."""
    members = {key: module for key, module in list(sys.modules.items()) if key.partition(".")[0] == name}
    if not any(map(_is_extension, members.values())):
        for key in members:
            del sys.modules[key]


def _get_private_name(path: Path) -> str:
    module_type = "package" if path.is_dir() else "file"
    return f"hbot_user_{module_type}_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
