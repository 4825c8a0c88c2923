"""`hbot doctor`."""

import importlib.metadata
import platform
from collections.abc import Iterator

import click

from hbot.cli import common_options
from hbot.errors import HbotError
from hbot.version import __version__

PURPOSE_BY_PACKAGE = {
    "burnysc2": "every game",
    "torch": "the learned agents",
    "numba": "the simulator and training",
    "ale-py": "Montezuma",
}
CheckResult = tuple[str, str, str]  # Component, status, next step.


@click.command()
def doctor() -> None:
    """Check what is installed, and suggest the next step."""
    from rich.table import Table

    table = Table("Component", "Status", "Next step", box=None)
    table.add_row("hbot", f"{__version__} on Python {platform.python_version()}", "")
    missing_packages = []
    for package, purpose in PURPOSE_BY_PACKAGE.items():
        try:
            table.add_row(package, importlib.metadata.version(package), "")
        except importlib.metadata.PackageNotFoundError:
            missing_packages.append(package)
            table.add_row(package, "missing", f"for {purpose}: pip install {package}")
    checks = {"torch": _check_weights, "numba": _check_simulator, "burnysc2": _check_installation}
    for package, run_check in checks.items():
        for result in run_check() if package not in missing_packages else ():
            table.add_row(*result)
    common_options.print_table(table)


def _check_weights() -> Iterator[CheckResult]:
    from hbot.agents import model_loading
    from hbot.game import maps

    try:
        game_map = maps.load_map("BuildMarines")
        weights = model_loading.open_weights(game_map, None)
        model_loading.load_controller(weights, game_map)
        for spec in game_map.options:
            model_loading.load_option(weights, game_map, spec)
        yield "Bundled weights", "valid", ""
    except HbotError as error:
        yield "Bundled weights", str(error), "reinstall hbot"


def _check_simulator() -> Iterator[CheckResult]:
    from hbot.sim import jit

    status = "compiles at the first game" if jit.is_cache_empty() else "compiled"
    yield "Simulator", status, "hbot play BuildMarines --backend sim"


def _check_installation() -> Iterator[CheckResult]:
    from hbot.launcher import installation

    if (install := installation.find_installation()) is None:
        yield "StarCraft II", "not installed", "optional: install it, or set SC2PATH to its directory"
        return
    if install.is_outdated_mock:
        yield "StarCraft II", "a mock install written by an older hbot", install.format_upgrade_command()
        return
    yield "StarCraft II", f"{'a mock install, at ' * install.is_mock}{install.executable}", ""
    if install.needs_maps_link:
        yield "Maps", "in Maps/, but run_game on Linux needs maps/", "hbot maps install"
    if install.find_map("BuildMarines"):
        yield "Mini-games", "installed", "hbot play BuildMarines --backend sc2"
    else:
        yield "Mini-games", "missing", "hbot maps install"
