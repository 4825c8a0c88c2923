"""The cache of compiled code, under a read-only HOME and with damaged files."""

import tempfile
from pathlib import Path

import pytest

from hbot import jit_cache

SOURCE_PATHS = [Path(__file__)]


def add_one(value):
    return value + 1


def count_cache_hits(cache_directory):
    dispatcher = jit_cache.compile_cached(add_one, cache_directory)
    assert dispatcher(1) == 2
    return sum(dispatcher.stats.cache_hits.values())


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("remaining_fraction", [0, 0.5])
def test_truncated_file_is_recompiled_and_replaced(tmp_path, pattern, remaining_fraction):
    assert [count_cache_hits(tmp_path), count_cache_hits(tmp_path)] == [0, 1]
    [path] = tmp_path.glob(pattern)
    path.write_bytes(path.read_bytes()[: int(remaining_fraction * path.stat().st_size)])
    assert [count_cache_hits(tmp_path), count_cache_hits(tmp_path)] == [0, 1]


def test_unwritable_cache_directory_only_disables_caching(tmp_path):
    (tmp_path / "file").touch()
    assert [count_cache_hits(tmp_path / "file" / "cache") for _ in range(2)] == [0, 0]


@pytest.fixture
def read_only_home(tmp_path, monkeypatch):
    (tmp_path / "home").touch()  # Unlike permission bits, a file in its path also stops root.
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_read_only_home_caches_in_temp_directory(read_only_home, tmp_path):
    directories = [jit_cache.get_cache_directory(SOURCE_PATHS) for _ in range(2)]
    assert directories[0].is_relative_to(tmp_path)
    assert list(map(count_cache_hits, directories)) == [0, 1]


def test_world_writable_temp_directory_is_not_used(read_only_home):
    directory = jit_cache.get_cache_directory(SOURCE_PATHS)
    directory.parent.chmod(0o777)
    assert jit_cache.get_cache_directory(SOURCE_PATHS).parent != directory.parent


def test_directory_depends_on_source_content_and_not_on_its_path(read_only_home, tmp_path):
    paths = [tmp_path / name for name in ("original.py", "copy.py", "edited.py")]
    for path, content in zip(paths, ["x = 1", "x = 1", "x = 2"], strict=True):
        path.write_text(content)
    original, copy, edited = (jit_cache.get_cache_directory([path]) for path in paths)
    assert original == copy != edited
