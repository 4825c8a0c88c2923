"""`hbot maps`."""

import shlex
import tomllib
from pathlib import Path

import click

from hbot import file_io
from hbot.cli import common_options
from hbot.errors import HbotError
from hbot.experiments.registry import EXPERIMENTS


@click.group()
def maps() -> None:
    """List, install and import maps."""


@maps.command("list")
def list_maps() -> None:
    """List the bundled maps, and those of the installed game."""
    from rich.table import Table

    from hbot.game import maps as map_files
    from hbot.launcher import installation

    install, bundled_maps = installation.find_installation(), map_files.get_bundled_maps()
    table = Table("Map", "Plays in", "Description", box=None)
    for path in (bundled_maps | map_files.get_bundled_scenarios()).values():
        game_map = map_files.load_map(path)
        is_installed = game_map.official and install and install.find_map(game_map.name)
        table.add_row(
            game_map.name, "simulator, real game" if is_installed else "simulator", game_map.description
        )
    for name in EXPERIMENTS:
        table.add_row(name, "its own environment", "An hDQN experiment.")
    for path in install.list_maps() if install else ():
        if path.stem not in bundled_maps:
            table.add_row(path.stem, "real game", "")
    common_options.print_table(table)


@maps.command("install")
@click.argument("archive", metavar="[ZIP]", type=common_options.PATH, required=False)
@click.option("--password", help="The password of an encrypted ZIP.")
def install_maps(archive: Path | None, password: str | None) -> None:
    """Add the maps in ZIP to the installed game. Without ZIP, download the official mini-games.

    Blizzard's ladder map packs and their password, which accepts Blizzard's license, are at
    https://github.com/Blizzard/s2client-proto#downloads
    """
    from hbot.launcher import installation, map_packs

    if password is not None and archive is None:
        raise click.UsageError("--password is for an encrypted ZIP; pass ZIP too")
    install = installation.require_installation()
    new_maps = map_packs.install_map_pack(install, archive, password)
    click.echo(
        f"Installed {', '.join(new_maps)} in {install.maps_directory}"
        if new_maps
        else "All of its maps are already installed."
    )


@maps.command("import")
@click.argument("source", type=common_options.PATH)
@click.option(
    "--out",
    "output_path",
    type=common_options.PATH,
    required=True,
    metavar="FILE",
    help="The map file to write.",
)
def import_map(source: Path, output_path: Path) -> None:
    """Convert SOURCE, a capture of the real game, into a map for the simulator.

    SOURCE is a directory that examples/take_capture.py wrote, an .xz file from python-sc2's
    test/pickle_data, or NAME.game_info.pb.xz beside NAME.observation.pb.xz and data.pb.xz.
    """
    from hbot.game import maps as map_files
    from hbot.launcher import map_importer

    text, warnings = map_importer.import_capture(source)
    try:
        map_files.build_map(tomllib.loads(text), output_path)
    except (HbotError, tomllib.TOMLDecodeError) as error:
        raise HbotError(f"{source} does not convert to a playable map: {error}") from None
    file_io.write_new(output_path, text.encode())
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
    click.echo(f"Play it with: hbot play {shlex.quote(str(output_path))}")
