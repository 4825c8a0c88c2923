"""The Melee agent, and the scripted opponents, inside a python-sc2 bot."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from sc2.bot_ai import BotAI
from sc2.game_data import Cost

from hbot import plugins
from hbot.agents.hdqn.agent import StateMachineSource
from hbot.bot.controller import ControllerSource, call_controller
from hbot.bot.full_game import commands
from hbot.bot.full_game.bot_view import BotView
from hbot.bot.full_game.macro_hierarchy import MacroHierarchy
from hbot.bot.option import OptionSource
from hbot.bot.threads import limit_torch_threads
from hbot.errors import HbotError, match_choice
from hbot.game.maps import Map
from hbot.game.observation import GAME_STEP
from hbot.macro.agents import SCRIPTED, MacroAgent, load_macro_agent
from hbot.macro.player import STEP_LOOPS, MacroPlayer
from hbot.melee import agents
from hbot.melee.army import ARMY_OPTIONS, GATHER
from hbot.melee.goals import COMPOSITIONS, INVESTMENTS
from hbot.melee.micro.scripted import ScriptedMicro
from hbot.melee.opponents.build_orders import ScriptedOpponent
from hbot.melee.opponents.controller import create_opponent_player
from hbot.melee.player import DECISION_LOOPS, Decisions, MeleeController, MeleePlayer
from hbot.melee.tactical_state import TacticalState
from hbot.replay.recorder import current_recorder

CHANNELS = ("macro", "investment", "composition", "army")
_CHOICES = INVESTMENTS, COMPOSITIONS, ARMY_OPTIONS  # Of the channels after the first.


class MeleeHierarchy(MacroHierarchy):
    """A `goal` of the host replaces the controller's. A user's controller also selects the army's option."""

    _unused_arguments = ("policy", "encoder", "settings")

    def __init__(
        self,
        game_map: Map,
        agent: str,
        options: Mapping[str, OptionSource] | None = None,
        controller: ControllerSource | None = None,
        weights: str | Path | None = None,
        fsm: StateMachineSource = None,
    ) -> None:
        agent, macro_options = match_choice(agent, agents.AGENTS, "agent"), dict(options or {})
        self._scripted_names, self._fsm = [], plugins.resolve_source(fsm)
        own_names = {name.casefold() for name in (*ARMY_OPTIONS, agents.MACRO_OPTION)}
        for name in [name for name in macro_options if name.casefold() in own_names]:
            if str(macro_options.pop(name)).casefold() != SCRIPTED:
                raise HbotError(
                    f"option {name} can be replaced only by `scripted`; give your own option another name"
                )
            self._scripted_names.append(name)
        agents.check_arguments(agent, weights, fsm)
        super().__init__(
            game_map, SCRIPTED if agent == SCRIPTED else agents.LEARNED, macro_options, controller, weights
        )
        self.agent_name = agent
        self.win_probability: float | None = None  # The learned controller's estimate at its last decision.

    def check_race(self, race: str) -> None:
        self._load_agent(race)

    def _list_option_names(self) -> Sequence[str]:
        return [*super()._list_option_names(), *ARMY_OPTIONS]

    def _load_agent(self, race: str) -> MacroAgent:
        self._melee_agent = agents.load_melee_agent(
            race, self.agent_name, self._weights, self._fsm, self._scripted_names
        )
        return self._melee_agent.macro_agent

    def _create_melee_player(self, seed: int) -> tuple[MeleePlayer, MeleeController]:
        agent = self._melee_agent
        return MeleePlayer(1, agent.macro_agent, agent.micros), agent.controller

    def _create_player(self, view: BotView, seed: int) -> MacroPlayer:
        self._melee_player, self._controller = self._create_melee_player(seed)
        self._melee_player.start_game(view, 0, seed)
        self._macro_due_loop = self._decision_due_loop = 0
        self.win_probability = None
        return self._melee_player.macro

    async def _act(self, bot: BotAI, allowed_tags: set[int] | None, reserve: Cost) -> None:
        player, view = self._melee_player, self._create_view(bot, allowed_tags, reserve)
        state, loop = player.observe(view), view.game_loop
        if loop >= self._decision_due_loop:
            self._decide(bot, state)
            self._decision_due_loop = loop + DECISION_LOOPS
        with limit_torch_threads():
            commands.send_actions(bot, view, player.command_army(state))
        if loop >= self._macro_due_loop:
            await self._step_macro(bot, view)
            self._macro_due_loop = loop + STEP_LOOPS
        self._due_loop = min(
            self._macro_due_loop, loop + (GAME_STEP if player.army.is_engaged[0] else STEP_LOOPS)
        )

    def _decide(self, bot: BotAI, state: TacticalState) -> None:
        summaries, option_mask = self._melee_player.describe(state)

        def decide(allowed_names: Sequence[str]) -> Decisions:
            mask = option_mask & [name in allowed_names for name in ARMY_OPTIONS]
            mask[:, GATHER] |= ~mask.any(1)
            with limit_torch_threads():
                return self._controller.decide(summaries, mask)

        available = [
            name
            for name, can_start in zip(ARMY_OPTIONS, option_mask[0], strict=True)
            if can_start and name not in self._disabled_names
        ]
        decisions = (
            self._consult_user_controller(bot, available, decide)
            if self._user_controller and available
            else decide(available)
        )
        self._melee_player.apply_decisions(
            summaries, decisions._replace(goals={0: self._goal}) if self._goal else decisions
        )
        if decisions.win_probabilities is not None:
            self.win_probability = float(decisions.win_probabilities[0])
        self._record_decisions(int(summaries["game_loop"][0]), decisions)

    def _consult_user_controller(
        self, bot: BotAI, available: list[str], decide: Callable[[Sequence[str]], Decisions]
    ) -> Decisions:
        """The user's controller selects the army option, and None keeps the current one."""
        defaults: list[Decisions] = []

        def select_default(names: Sequence[str] | None = None) -> str:
            defaults.append(decide(available if names is None else names))
            return ARMY_OPTIONS[defaults[-1].actions[0, 2]]

        assert self._user_controller
        name = call_controller(self._user_controller, bot, available, select_default)
        decisions = defaults[-1] if defaults else decide(available)
        decisions.actions[0, 2] = ARMY_OPTIONS.index(name) if name else self._melee_player.army.options[0]
        return decisions

    def _record_options(self) -> None:
        if recorder := current_recorder.get():
            is_scripted = [isinstance(micro, ScriptedMicro) for micro in self._melee_player.army.micros]
            goal_names = [(name, False) for name in (*INVESTMENTS, *COMPOSITIONS)]
            recorder.record_options(
                [*self._describe_options(), *goal_names, *zip(ARMY_OPTIONS, is_scripted, strict=True)],
                list(CHANNELS),
            )

    def _record_decisions(self, game_loop: int, decisions: Decisions) -> None:
        if not (recorder := current_recorder.get()):
            return
        offsets = np.cumsum([len(self._overrides.names), *map(len, _CHOICES)])
        for column, choice in enumerate(decisions.actions[0].tolist()):
            probabilities = None
            if decisions.probabilities:
                probabilities = np.zeros(offsets[-1])
                probabilities[offsets[column] : offsets[column + 1]] = decisions.probabilities[column][0]
            recorder.record_decision(
                game_loop,
                int(offsets[column]) + choice,
                column + 1,
                probabilities=probabilities,
                state=decisions.states[0] if decisions.states else None,
                win_probability=self.win_probability if column == 0 else None,
            )


class OpponentHierarchy(MeleeHierarchy):
    """One of hbot's scripted opponents. `get_opponent` takes the race, since a random one is known late."""

    def __init__(self, game_map: Map, label: str, get_opponent: Callable[[str], ScriptedOpponent]) -> None:
        super().__init__(game_map, SCRIPTED)
        self.agent_name, self._get_opponent = f"hbot {label}", get_opponent

    def _load_agent(self, race: str) -> MacroAgent:
        self._opponent = self._get_opponent(race)
        return load_macro_agent(race, SCRIPTED)

    def _describe_options(self) -> list[tuple[str, bool]]:
        return [(name, True) for name, _ in super()._describe_options()]

    def _create_melee_player(self, seed: int) -> tuple[MeleePlayer, MeleeController]:
        player, controller = create_opponent_player(self._agent.race, 1)
        controller.assign_build_order(0, self._opponent.sample_build_order(seed))
        return player, controller
