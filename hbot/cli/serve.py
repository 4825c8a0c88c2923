"""`hbot serve`."""

import shlex
from pathlib import Path

import click
from click.core import ParameterSource

from hbot.cli import common_options
from hbot.errors import HbotError


class _ServeCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A mock install runs `hbot serve --mock-game`, followed by the real game's arguments."""
        if args[:1] == ["--mock-game"]:
            from hbot.server import mock_install

            mock_install.main(args[1:])
            ctx.exit()
        return super().parse_args(ctx, args)


@click.command(cls=_ServeCommand)
@click.argument("map_name", metavar="MAP")
@click.option("--port", type=click.IntRange(0, 65535), default=8167, help="0 selects a free port.")
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--seed", type=common_options.SEED, default=0, help="The seed of games whose client sets none.")
@click.option(
    "--install",
    "install_directory",
    type=common_options.PATH,
    metavar="DIR",
    help="Write a mock install to DIR, and exit.",
)
@click.option("--as", "aliases", metavar="NAME", multiple=True, help="Install MAP under this name too.")
@click.option(
    "--players",
    "player_count",
    type=click.IntRange(1, 2),
    help="The players of a game whose clients send no create_game: 1 by default, and 2 on Melee.",
)
@common_options.allow_unsupported
def serve(
    map_name: str,
    port: int,
    host: str,
    seed: int,
    install_directory: Path | None,
    aliases: tuple[str, ...],
    player_count: int | None,
    allow_unsupported: bool,
) -> None:
    """Serve the simulator on a websocket, as the real game does. Every game is played on MAP."""
    import asyncio

    from hbot.game import maps
    from hbot.server import mock_install, protocol_server, websocket
    from hbot.server.join_policy import SinglePlayerDefault
    from hbot.server.lobby import Lobby

    if aliases and install_directory is None:
        raise click.UsageError("--as names a map in a mock install; add --install DIR")
    for flag in ("host", "port") if install_directory else ():
        if click.get_current_context().get_parameter_source(flag) != ParameterSource.DEFAULT:
            raise click.UsageError(f"--{flag} has no effect with --install: python-sc2 chooses the address")
    if player_count and install_directory:
        raise click.UsageError("--players has no effect with --install: each game's create_game lists them")
    game_map = maps.load_map(map_name)
    if player_count == 2 and not game_map.supports_two_players:
        raise HbotError(f"{game_map.name} is a one-player map; remove --players 2")
    if install_directory is not None:
        mock_install.write_install(install_directory, game_map, aliases, seed, allow_unsupported)
        common_options.compile_if_cache_empty()  # Otherwise the first game would do it, with no display.
        click.echo(f"Use it with: export SC2PATH={shlex.quote(str(install_directory.resolve()))}")
        return

    pairs_clients = player_count == 2 if player_count else game_map.generator is not None
    lobby = Lobby(auto_create=pairs_clients)

    def print_address(bound_port: int) -> None:
        players = " for two players" * pairs_clients
        click.echo(f"Serving {game_map.name} (simulator){players} on ws://{host}:{bound_port}/sc2api")

    def create_server() -> protocol_server.ProtocolServer:
        return protocol_server.ProtocolServer(
            lambda _: game_map, seed, allow_unsupported=allow_unsupported, lobby=lobby
        )

    common_options.compile_if_cache_empty()
    create_endpoint = create_server if pairs_clients else SinglePlayerDefault(create_server).create_endpoint
    asyncio.run(websocket.serve_websocket(create_endpoint, host, port, print_address))
