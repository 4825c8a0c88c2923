"""The package works when it is installed outside the checkout."""

import json
import shutil
import subprocess

from hbot.sim import precompile
from tests.helpers import ROOT, run_python


def install_package(target, site_directory):
    """Return the content of each installed file of the package, by its relative path."""
    flags = "--no-deps", "--no-build-isolation", "--no-compile", "--target", site_directory
    pip_result = run_python("-m", "pip", "install", *flags, target, cwd=site_directory.parent)
    assert pip_result.returncode == 0, pip_result.stderr
    assert {path.name for path in site_directory.iterdir() if "." not in path.name} == {"bin", "hbot"}
    paths = [*site_directory.glob("bin/*"), *(site_directory / "hbot").rglob("*")]
    return {path.relative_to(site_directory): path.read_bytes() for path in paths if path.is_file()}


def test_wheel_and_git_installations_are_equal_and_play(tmp_path):
    precompile.warm_up_cache()
    checkout = tmp_path / "checkout"
    for directory in "hbot", "maps", "options":
        shutil.copytree(ROOT / directory, checkout / directory, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "setup.cfg", "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, checkout)
    for args in "init -q", "add .", "-c user.name=hbot -c user.email=hbot@example.com commit -qm Test":
        subprocess.run(["git", *args.split()], cwd=checkout, check=True)
    assert run_python("-m", "build", "--wheel", "--no-isolation", cwd=checkout).returncode == 0
    [wheel] = (checkout / "dist").iterdir()
    git_files = install_package(f"git+{checkout.as_uri()}", tmp_path / "git")
    assert install_package(wheel, tmp_path / "site") == git_files
    shutil.rmtree(checkout)

    def run_hbot(*args):
        return run_python(
            tmp_path / "site" / "bin" / "hbot", *args, cwd=tmp_path, PYTHONPATH=str(tmp_path / "site")
        )

    assert str(tmp_path / "site") in run_hbot("options", "list").stdout
    play_result = run_hbot("play", "BuildMarines", "--option", "BuildSCV=scripted", "--json")
    assert json.loads(play_result.stdout)["mean"] >= 135, play_result.stderr
    assert "Compiling" not in play_result.stderr  # It shares the checkout's compilation cache.
    for path in (ROOT / "hbot").rglob("*.*"):
        assert "__pycache__" in path.parts or (tmp_path / "site" / path.relative_to(ROOT)).is_file(), path
