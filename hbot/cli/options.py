"""`hbot options`."""

import re
import shlex
import statistics
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hbot import file_io
from hbot.cli import common_options
from hbot.errors import HbotError, match_choice

if TYPE_CHECKING:
    from hbot.game.maps import Map


@click.group()
def options() -> None:
    """List the options, create one of your own, and check it."""


@options.command("list")
def list_options() -> None:
    """List the options that can be replaced, each with its scripted version."""
    from rich.table import Table

    from hbot.bot.scripted_options import (
        SCRIPTED_OPTION_FILES,
        get_macro_option_path,
        get_scripted_option_path,
    )
    from hbot.game import maps
    from hbot.macro.catalog import FAMILIES

    table = Table("Option", "Task", box=None)
    table.add_column("Scripted option", overflow="fold")
    for game_map in map(maps.load_map, SCRIPTED_OPTION_FILES):
        table.add_row(game_map.name, game_map.description, str(get_scripted_option_path(game_map.name)))
    for family in FAMILIES:
        table.add_row(family, _describe_family(family), str(get_macro_option_path(family)))
    common_options.print_table(table)


def _describe_family(family: str) -> str:
    from hbot.bot.full_game.option_overrides import get_family_by_name

    names = [name for name, other in get_family_by_name().items() if other == family != name]
    return f"Macro: {len(names)} options, such as {names[0]}." if names else "Macro."


@options.command("new")
@click.argument("name")
@click.option(
    "--out",
    "output_path",
    type=common_options.PATH,
    metavar="FILE",
    help="The output file; my_NAME.py by default.",
)
@click.option("--map", "map_name", metavar="MAP", help="Macro, for a name that a mini-game has too.")
def create_option_file(name: str, output_path: Path | None, map_name: str | None) -> None:
    """Write a copy of the scripted option NAME, for you to edit."""
    from hbot.bot.full_game.option_overrides import get_family_by_name
    from hbot.bot.scripted_options import (
        SCRIPTED_OPTION_FILES,
        get_macro_option_path,
        get_scripted_option_path,
    )
    from hbot.game import maps

    is_macro = maps.load_map(map_name).is_macro if map_name else _is_macro_only(name)
    name = match_choice(name, get_family_by_name() if is_macro else SCRIPTED_OPTION_FILES, "option")
    class_name = get_family_by_name()[name] if is_macro else name
    template_path = get_macro_option_path(class_name) if is_macro else get_scripted_option_path(name)
    output_path = output_path or Path(f"my_{template_path.name}")
    docstring = f'''"""My {name}, initially a copy of hbot's scripted option.

`step` acts for one step and returns True when done. Two more methods are optional: `available(self, bot)`
returns whether the option may start now, and `start(self, bot)` is called each time it is selected.
"""'''
    source = re.sub(r'^""".*"""', docstring, template_path.read_text(encoding="utf-8"), count=1)
    file_io.write_new(output_path, source.replace(f"class {class_name}(", f"class My{name}(").encode())
    override = shlex.quote(f"{name}={output_path}")
    command = f"hbot options check {override}{' --map Macro' * is_macro}"
    common_options.echo_line(f"Wrote {output_path}. Try it with: {command}")


@options.command("check")
@click.argument("override", metavar="NAME=FILE[:CLASS]")
@click.option("--map", "map_name", metavar="MAP", help="The map to score it on; by default, its mini-game.")
@click.option(
    "--games", type=click.IntRange(1, 10_000), default=3, help="The number of games for each score."
)
@click.option(
    "--race", "race_name", metavar="RACE", help="On Macro; by default, the first that has the option."
)
def check_option(override: str, map_name: str | None, games: int, race_name: str | None) -> None:
    """Test an option against the contract, and compare its score with the bundled one's."""
    import torch
    from rich.table import Table

    from hbot.bot.full_game.option_overrides import get_family_by_name
    from hbot.bot.option import SCRIPTED, create_option
    from hbot.bot.option_checker import OptionChecker
    from hbot.bot.scripted_options import get_macro_option_path
    from hbot.bot.standalone_bot import create_minimal_bot
    from hbot.game import maps
    from hbot.launcher import backends, game_runner

    [(name, source)] = common_options.parse_option_overrides((override,)).items()
    map_name = map_name or ("Macro" if _is_macro_only(name) else None)
    game_map = maps.load_map(map_name) if map_name else _find_mini_game(name)
    if game_map.is_macro:
        name, race_name = _match_macro_option(name, race_name)
    else:
        name = match_choice(name, [spec.name for spec in game_map.options], "option")
    if game_map.is_macro and source.casefold() == SCRIPTED:
        source = str(get_macro_option_path(get_family_by_name()[name]))
    map_path, checkers = game_map.path.absolute(), list[OptionChecker]()
    torch.set_num_threads(1)

    def play_game(seed: int, option_source: str | None) -> int:
        with game_runner.isolate_bot(seed):
            overrides = {name: OptionChecker(create_option(name, option_source))} if option_source else {}
            checkers.extend(overrides.values())
            if overrides and seed == 0:
                common_options.compile_if_cache_empty()
            bot = create_minimal_bot(map_path, options=overrides)
            backend = backends.SimulatorBackend(game_map)
            return game_runner.play(bot, backend, seed=seed, race=race_name or "Terran").score

    def compute_score_cells(option_source: str | None) -> tuple[str, str]:
        scores = [play_game(seed, option_source) for seed in range(games)]
        return f"{statistics.fmean(scores):.1f}", " ".join(map(str, scores))

    title = common_options.sanitize_text(f"{name} on {game_map.name} (simulator)")
    table = Table(title, "Mean", "Scores", box=None)
    table.add_row(common_options.sanitize_text(source), *compute_score_cells(source))
    table.add_row("bundled, learned", *compute_score_cells(None))
    common_options.print_table(table)
    if violations := dict.fromkeys(message for checker in checkers for message in checker.get_violations()):
        raise HbotError(f"{source} violates the contract: {'; '.join(violations)}")
    click.echo("It satisfies the contract.")


def _is_macro_only(name: str) -> bool:
    from hbot.bot.full_game.option_overrides import get_family_by_name
    from hbot.bot.scripted_options import SCRIPTED_OPTION_FILES

    macro_names = set(map(str.casefold, get_family_by_name())) - set(map(str.casefold, SCRIPTED_OPTION_FILES))
    return name.casefold() in macro_names


def _match_macro_option(name: str, race_name: str | None) -> tuple[str, str]:
    """Return the option or family, and `race_name` or else the first race that has it."""
    from hbot.bot.full_game.option_overrides import get_family_by_name
    from hbot.game.duel import RACES
    from hbot.macro.catalog import get_catalog

    name = match_choice(name, get_family_by_name(), "option")
    return name, race_name or next(
        race
        for race in RACES
        if any(name in (option.name, option.family) for option in get_catalog(race).options)
    )


def _find_mini_game(option_name: str) -> "Map":
    """Return the first official map that has the option."""
    from hbot.game import maps

    official_maps = [
        game_map for game_map in map(maps.load_map, maps.get_bundled_maps()) if game_map.official
    ]
    map_by_option = {spec.name: game_map for game_map in reversed(official_maps) for spec in game_map.options}
    return map_by_option[match_choice(option_name, map_by_option, "option")]
