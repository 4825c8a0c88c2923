"""The plug-in's public interface. `Hierarchy.load` returns the subclass that plays the map."""

import math
import numbers
import random
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Self

from sc2.bot_ai import BotAI
from sc2.data import Race
from sc2.game_data import Cost
from sc2.unit import Unit

from hbot.agents.hdqn.agent import StateMachineSource
from hbot.agents.model_loading import EncoderSource, PolicySource
from hbot.bot.controller import ControllerSource
from hbot.bot.game_seed import current_game_seed
from hbot.bot.option import OptionSource
from hbot.bot.threads import limit_torch_threads
from hbot.bot.unknown_ids import patch_unknown_ids
from hbot.errors import HbotError, match_choice
from hbot.game import maps
from hbot.game.observation import GAME_STEP
from hbot.game.terrain import MAX_MAP_SIZE

if TYPE_CHECKING:
    from hbot.macro.goal import Goal

type UnitSelection = Iterable[Unit | int] | None

# By the `weights` of a map that lists no options. The subclasses import this module.
_FULL_GAME_CLASSES = {"Macro": "hbot.bot.full_game.macro_hierarchy:MacroHierarchy"}
_MELEE_CLASS = "hbot.bot.full_game.melee_hierarchy:MeleeHierarchy"
_MINI_GAME_CLASS = "hbot.bot.mini_game_hierarchy:MiniGameHierarchy"


class Hierarchy(ABC):
    """Load it once, then `await hierarchy.step(bot)` in every `on_step`. It serves one game at a time."""

    agent_name: str
    goal_loop: int | None = None  # The first game loop at which the current goal was met.
    is_goal_reached = False  # At the last step that was due.
    required_race: Race | None = None
    uses_python_sc2: bool  # Whether any part reads python-sc2's lists of units.
    worker_options: Sequence[str]  # Those that send workers to resources.

    def __init__(self, game_map: maps.Map) -> None:
        self.map = game_map
        self._client: object = None
        self._due_loop = 0
        self._reserved_areas: dict[tuple[float, float, float], None] = {}  # An ordered set of (x, y, size).
        self._disabled_names: set[str] = set()

    @classmethod
    def load(
        cls,
        map: str | Path = "BuildMarines",
        *,
        goal: "Goal | str | Path | None" = None,
        options: Mapping[str, OptionSource] | None = None,
        controller: ControllerSource | None = None,
        weights: str | Path | None = None,
        agent: str = "options",
        fsm: StateMachineSource = None,
        policy: PolicySource | None = None,
        encoder: EncoderSource | None = None,
        settings: Mapping[str, object] | None = None,
    ) -> Self:
        """The arguments are those of `hbot play`. `options` replaces options by name, or adds new ones."""
        game_map = maps.load_map(map)
        subclass = cls
        if cls is Hierarchy:
            full_game_class = None if game_map.option_names else _FULL_GAME_CLASSES.get(game_map.weights)
            subclass = resolve_name(
                _MELEE_CLASS if game_map.is_melee else full_game_class or _MINI_GAME_CLASS
            )
        with limit_torch_threads():
            hierarchy = subclass._create(
                game_map,
                agent,
                options=options,
                controller=controller,
                weights=weights,
                fsm=fsm,
                policy=policy,
                encoder=encoder,
                settings=settings,
            )
        if goal is not None:
            hierarchy.goal = goal
        return hierarchy

    @property
    def goal(self) -> Any:
        return None

    @goal.setter
    def goal(self, goal: Any) -> None:
        raise HbotError(f'the {self.map.name} agent takes no goal; use Hierarchy.load("Macro") for one')

    @property
    def distributes_workers(self) -> bool:
        """Set it to False if the host bot sends workers to minerals and gas itself."""
        return not self._disabled_names.issuperset(self.worker_options)

    @distributes_workers.setter
    def distributes_workers(self, value: bool) -> None:
        (self.enable_options if value else self.disable_options)(*self.worker_options)

    def check_race(self, race: str) -> None:  # noqa: B027
        """Raise an HbotError if it has no weights for `race`. `required_race` is checked separately."""

    def disable_options(self, *names: str) -> None:
        """Never start these options or families, until `enable_options` names them."""
        self._disabled_names |= {match_choice(name, self._list_option_names(), "option") for name in names}

    def enable_options(self, *names: str) -> None:
        self._disabled_names -= {match_choice(name, self._list_option_names(), "option") for name in names}

    def reserve_area(self, center: Unit | Sequence[float], size: float) -> None:
        """Build nothing on the square of `size` cells around `center`."""
        try:
            x, y = map(float, getattr(center, "position", center)[:2])  # type: ignore[index]
        except (TypeError, ValueError):
            x = y = math.nan
        if not (0 <= x <= MAX_MAP_SIZE and 0 <= y <= MAX_MAP_SIZE):
            raise HbotError(f"reserve_area: center must be a unit or a point on the map, not {center!r:.40}")
        if not (isinstance(size, numbers.Real) and 0 < float(size) < math.inf):
            raise HbotError(f"reserve_area: size must be a positive number of cells, not {size!r:.40}")
        self._reserved_areas[x, y, float(size)] = None

    async def step(self, bot: BotAI, units: UnitSelection = None, reserve: float | Cost = 0) -> bool:
        """Act if a step is due, and return whether a command was issued.

        `units` limits which mobile units may get commands, and `reserve` is the minerals or the `Cost` to
        leave unspent. A unit that the bot has already commanded in this step gets none either.
        """
        if bot.client is not self._client:
            patch_unknown_ids(bot)
            seed = current_game_seed.get()
            self._due_loop = 0
            self._start_game(bot, random.getrandbits(63) if seed is None else seed)
            self._client = bot.client
        if not self._is_due(bot):
            return False
        action_count = len(bot.actions)
        allowed_tags = None if units is None else {getattr(unit, "tag", unit) for unit in units}
        await self._act(bot, allowed_tags, _parse_reserve(reserve))  # type: ignore[arg-type]
        return len(bot.actions) > action_count

    def get_idle_loops(self, bot: BotAI) -> int:
        """Return the game loops until the next step that has anything to do."""
        return max(self._due_loop - bot.state.game_loop, GAME_STEP)

    @classmethod
    @abstractmethod
    def _create(cls, game_map: maps.Map, agent: str, **arguments: Any) -> Self:
        """`arguments` are the other keywords of `load`, except `goal`."""

    @abstractmethod
    def _list_option_names(self) -> Sequence[str]: ...

    @abstractmethod
    def _start_game(self, bot: BotAI, seed: int) -> None: ...

    @abstractmethod
    def _is_due(self, bot: BotAI) -> bool:
        """Called once for each `step`."""

    @abstractmethod
    async def _act(self, bot: BotAI, allowed_tags: set[int] | None, reserve: Cost) -> None:
        """Issue one step's commands, and set `_due_loop`."""


def _parse_reserve(reserve: Any) -> Cost:
    amounts = (reserve.minerals, reserve.vespene) if isinstance(reserve, Cost) else (reserve, 0)
    if not all(isinstance(amount, numbers.Real) and not math.isnan(amount) for amount in amounts):
        raise HbotError(f"reserve must be a number of minerals or a python-sc2 Cost, not {reserve!r:.40}")
    return Cost(*(math.ceil(min(max(amount, 0), 1e9)) for amount in amounts))
