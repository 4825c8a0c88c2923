"""Parsing the `race` and `opponent` arguments, and loading an opponent's bot."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sc2.bot_ai import BotAI
from sc2.data import AIBuild, Difficulty, Race
from sc2.player import Bot, Computer

from hbot import plugins
from hbot.errors import HbotError, match_choice
from hbot.game.duel import RACES
from hbot.game.maps import Map, load_map
from hbot.launcher.bot_scope import BotScope, create_opponent_scope

if TYPE_CHECKING:
    from hbot.melee.opponents.build_orders import ScriptedOpponent

RACE_NAMES = ("Terran", "Zerg", "Protoss", "Random")
OPPONENT_AGENTS = ("options", "hdqn", "scripted", "scripted-controller", "random")  # They need no arguments.
DEFAULT_AGENT_MAP, DUEL_AGENT_MAP = "BuildMarines", "Melee"


class BotSpec(NamedTuple):
    """A bot that has not been loaded. Exactly one field after `race` is set."""

    race: Race
    file_spec: str = ""  # FILE[:CLASS], with an absolute path.
    agent: str = ""
    difficulty: Difficulty | None = None  # Of one of hbot's scripted opponents.
    build_order: Path | None = None  # A user's, for a scripted opponent.

    @property
    def path(self) -> Path | None:
        return plugins.split_spec(self.file_spec)[0] if self.file_spec else None


class LoadedBot(Bot):
    """A bot with its own copies of the user's modules. `path` is its file, or None for a bundled agent."""

    def __init__(self, race: Race, ai: BotAI, scope: BotScope, path: Path | None = None) -> None:
        super().__init__(race, ai)
        self.scope, self.path = scope, path


type Opponent = Bot | BotSpec | Computer


def parse_race(race: str | Race) -> Race:
    if not isinstance(race, str | Race):
        raise HbotError(f"race must be one of {', '.join(RACE_NAMES)}, not {race!r:.60}")
    return Race[match_choice(race if isinstance(race, str) else race.name, RACE_NAMES, "race")]


def parse_opponent(opponent: str | Opponent | None) -> Opponent | None:
    if opponent is None or isinstance(opponent, BotSpec):
        return opponent
    if isinstance(opponent, Computer) or (isinstance(opponent, Bot) and opponent.ai is not None):
        parse_race(opponent.race)
        return opponent
    if not isinstance(opponent, str):
        raise HbotError(
            "opponent must be a string, or a sc2.player.Bot as in Bot(Race.Zerg, MyBot()), "
            f"not {type(opponent).__name__}"
        )
    spec = parse_player(opponent, "opponent")
    return Computer(spec.race, spec.difficulty) if spec.difficulty else spec


def parse_player(text: str, role: str = "player") -> BotSpec:
    """A difficulty's or an agent's name takes precedence over a file of that name."""
    race_name, _, source = text.partition(":")
    if not source:
        raise HbotError(
            f"{role} must be RACE:FILE[:CLASS] or RACE:DIFFICULTY, as in Zerg:my_bot.py, not {text!r}"
        )
    race = parse_race(race_name)
    for difficulty in Difficulty:
        if difficulty.name.casefold() == source.casefold():
            return BotSpec(race, difficulty=difficulty)
    if source.casefold() in OPPONENT_AGENTS:
        return BotSpec(race, agent=source.casefold())
    path, class_name = plugins.split_spec(source)
    if not path.is_file():
        raise HbotError(
            f"{role} {source!r} is not a file, an agent ({', '.join(OPPONENT_AGENTS)}) or a difficulty "
            f"({', '.join(Difficulty.__members__)})"
        )
    if path.suffix.casefold() == ".toml" and not class_name:
        return BotSpec(race, build_order=path.resolve())
    return BotSpec(race, f"{path.resolve()}{f':{class_name}' if class_name else ''}")


def create_bot(spec: BotSpec, game_map: Map | None) -> BotAI:
    """Return a new bot for a 1v1 game on `game_map`."""
    if spec.file_spec:
        return plugins.load_instance(spec.file_spec, BotAI)
    from hbot.bot.full_game.melee_hierarchy import OpponentHierarchy  # These import torch.
    from hbot.bot.standalone_bot import create_minimal_bot, wrap_hierarchy

    if spec.agent:
        return create_minimal_bot(get_agent_map(game_map, has_opponent=True), agent=spec.agent)
    if game_map and not game_map.supports_duel:
        raise HbotError(f"hbot's scripted opponents need Melee or a ladder map, not {game_map.name}")
    label = load_scripted_opponent(
        spec, "Terran" if spec.race == Race.Random and spec.difficulty else spec.race.name
    ).label
    return wrap_hierarchy(
        OpponentHierarchy(load_map(DUEL_AGENT_MAP), label, partial(load_scripted_opponent, spec))
    )


def load_scripted_opponent(spec: BotSpec, race: str) -> "ScriptedOpponent":
    """`race` is that of `spec`, or the one drawn for it."""
    from hbot.melee.opponents import build_orders

    if spec.build_order:
        return build_orders.load_user_opponent(spec.race.name, spec.build_order)
    assert spec.difficulty
    return build_orders.load_bundled_opponent(race, spec.difficulty.name)


def replace_computer(opponent: Opponent | None) -> Bot | BotSpec | None:
    """Return hbot's scripted opponent for a `Computer`, for a backend that has no built-in AI."""
    if not isinstance(opponent, Computer):
        return opponent
    if opponent.ai_build not in (None, AIBuild.RandomBuild):
        raise HbotError(
            f"ai_build={opponent.ai_build.name} needs the real game; pass RACE:FILE.toml for one build order"
        )
    return BotSpec(opponent.race, difficulty=opponent.difficulty or Difficulty.Easy)


def load_opponent(spec: BotSpec, game_map: Map | None, seed: int) -> LoadedBot:
    scope = create_opponent_scope(seed, has_private_modules=True)
    try:
        with scope.activate_temporarily():
            return LoadedBot(spec.race, create_bot(spec, game_map), scope, spec.path)
    except HbotError as error:
        error.add_note("while loading the opponent")
        raise


def get_agent_map(game_map: Map | None, has_opponent: bool = False) -> Path | str:
    """Return the map whose options and weights a bundled agent uses on `game_map`."""
    if has_opponent and (game_map is None or game_map.supports_duel):
        return DUEL_AGENT_MAP
    if game_map is None or (has_opponent and not game_map.options):
        return DEFAULT_AGENT_MAP
    return game_map.path.absolute()


def check_race(player: Bot) -> None:
    if check_bot_race := getattr(player.ai, "check_hierarchy_race", None):
        for race in RACES if player.race == Race.Random else [player.race.name]:
            check_bot_race(race)
    required_race = getattr(player.ai, "required_race", None)
    if isinstance(required_race, Race) and required_race != player.race:
        raise HbotError(
            f"the agent {get_agent_name(player.ai)} plays only {required_race.name}, not {player.race.name}; "
            "play another race with a bot of your own"
        )


def get_agent_name(bot: BotAI) -> str:
    return str(getattr(bot, "agent_name", type(bot).__name__))


def get_player_name(player: Bot | Computer) -> str:
    if isinstance(player, Computer):
        return f"Computer {player.difficulty.name}"
    return player.name or get_agent_name(player.ai)


def format_error_note(player_id: int, player: Bot) -> str:
    """Return the note that attributes an exception to `player` in a game between two bots."""
    return f"caused by player {player_id}, {get_player_name(player)} ({player.race.name})"
