"""Building an agent from the arguments of `Hierarchy.load`, and rejecting any that would have no effect."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from hbot import plugins
from hbot.agents import model_loading, termination
from hbot.agents.controllers import (
    BatchedController,
    ControllerOutput,
    LearnedController,
    RandomController,
    SingleOptionController,
)
from hbot.agents.hdqn import agent as hdqn
from hbot.agents.model_loading import EncoderSource, PolicySource, UserClasses
from hbot.agents.options import OptionBase
from hbot.agents.scripted_controllers import BuildOrder, MarineController, create_scripted_controller
from hbot.agents.termination import Termination
from hbot.bot.controller import Controller, ControllerSource, create_controller, overrides_selection
from hbot.bot.option import SCRIPTED, OptionSource, ScriptedOptionAdapter, create_option
from hbot.config import apply_overrides
from hbot.errors import HbotError, match_choice
from hbot.game.maps import FLAT, Map, OptionSpec
from hbot.rl.weights import Weights

AGENTS = ("options", hdqn.NAME, SCRIPTED, FLAT, "random")
LEARNED, RANDOM = "learned", "random"


@dataclass(frozen=True)
class PlaySettings:
    controller: str = ""  # learned, scripted or random, instead of the agent's own
    options: str = ""  # The same, for every option that is not overridden.
    termination: str = ""  # Of the options that are not scripted, instead of the trained one.
    plan: BuildOrder = BuildOrder()  # Of the scripted controller.

    def __post_init__(self) -> None:
        for name in ("controller", "options"):
            if value := getattr(self, name):
                object.__setattr__(self, name, match_choice(value, (LEARNED, SCRIPTED, RANDOM), name))


class AgentComponents(NamedTuple):
    agent: str
    controller: BatchedController
    options: list[OptionBase]
    termination: Termination | None = None
    user_controller: Controller | None = None  # It decides, and reaches `controller` through `super()`.

    @property
    def uses_python_sc2(self) -> bool:
        """Whether any part reads the bot, so that it cannot run on a batch of simulated games."""
        return self.user_controller is not None or any(
            isinstance(option, ScriptedOptionAdapter) for option in self.options
        )


def build_agent(
    game_map: Map,
    agent: str = "options",
    *,
    options: Mapping[str, OptionSource] | None = None,
    controller: ControllerSource | None = None,
    weights: Path | str | None = None,
    fsm: hdqn.StateMachineSource = None,
    policy: PolicySource | None = None,
    encoder: EncoderSource | None = None,
    settings: Mapping[str, object] | None = None,
) -> AgentComponents:
    agent = match_choice(agent, AGENTS, "agent")
    if game_map.is_scenario:
        raise HbotError(
            f"{game_map.name} is a scenario; score its team with `hbot evaluate`, or play a --bot"
        )
    if not game_map.options:
        raise HbotError(f"{game_map.path} has no options to play; add an `options` list, or play a --bot")
    if fsm is not None and agent != hdqn.NAME:
        raise HbotError("a state machine is for the hdqn agent; add --agent hdqn")
    play_settings = apply_overrides(
        PlaySettings(), (f"{key}={value}" for key, value in (settings or {}).items())
    )
    has_plan = any(str(key).strip().casefold().startswith("plan.") for key in settings or {})
    if agent in (RANDOM, FLAT) and (
        options
        or controller is not None
        or has_plan
        or play_settings != PlaySettings()
        or (agent == RANDOM and weights is not None)
    ):
        raise HbotError(
            f"the {agent} agent has no hierarchy; remove its options, controller, settings or weights"
        )

    # A user's file may call os.chdir when it is imported, so every path is resolved before the first import.
    overrides = match_option_names(
        [spec.name for spec in game_map.options],
        {name: plugins.resolve_source(source) for name, source in (options or {}).items()},
    )
    controller, fsm = plugins.resolve_source(controller), plugins.resolve_source(fsm)
    play_settings = replace(play_settings, termination=plugins.resolve_source(play_settings.termination))
    run_classes = {role: getattr(weights, role, None) for role in ("policy", "encoder")}
    if weights is not None and Path(weights).is_dir():
        weights = Path(weights).absolute()
    # The directory that `hbot.train` returns carries the classes that it was given.
    user_classes = UserClasses(policy or run_classes.get("policy"), encoder or run_classes.get("encoder"))

    user_controller = None if controller is None else create_controller(controller)
    builder = _AgentBuilder(game_map, agent, overrides, weights, play_settings, user_classes, user_controller)
    components = builder.build_flat_agent() if agent in (RANDOM, FLAT) else builder.build_hierarchy(fsm)
    if has_plan and not isinstance(components.controller, MarineController):
        raise HbotError(
            f"plan.* has no effect for agent={agent} on {game_map.name}: only the scripted controller of a "
            "map with BuildMarines's options reads it; set controller=scripted on such a map, or remove it"
        )
    user_classes.check_used()
    return components


def match_option_names[Source](names: Iterable[str], overrides: Mapping[str, Source]) -> dict[str, Source]:
    """Spell each key as `names` does, if it is one of them in any letter case."""
    known_names = {name.casefold(): name for name in names}
    for name in overrides:
        if not (isinstance(name, str) and name.strip() and name.isprintable()) or name.casefold() in (
            "wait",
            FLAT,
        ):
            raise HbotError(f"an option cannot be named {name!r}")
    if len({name.casefold() for name in overrides}) < len(overrides):
        raise HbotError(f"options names one option twice in {', '.join(overrides)}; remove one")
    return {known_names.get(name.casefold(), name): source for name, source in overrides.items()}


@dataclass
class _AgentBuilder:
    game_map: Map
    agent: str
    overrides: Mapping[str, OptionSource]
    weights_directory: Path | str | None
    settings: PlaySettings
    user_classes: UserClasses
    user_controller: Controller | None

    @cached_property
    def _weights(self) -> Weights:
        bundled_agent = self.agent if self.agent in (hdqn.NAME, FLAT) else "options"
        return model_loading.open_weights(self.game_map, self.weights_directory, bundled_agent)

    @property
    def _has_default_option(self) -> bool:
        return any(spec.name not in self.overrides for spec in self.game_map.options)

    def build_flat_agent(self) -> AgentComponents:
        spec = self.game_map.flat_option
        if self.agent == RANDOM:
            option = model_loading.create_random_option(spec)
        else:
            option = model_loading.load_option(self._weights, self.game_map, spec, self.user_classes)
        return AgentComponents(
            self.agent, SingleOptionController(spec.name), [option], termination.Timeout(1)
        )

    def build_hierarchy(self, fsm: hdqn.StateMachineSource) -> AgentComponents:
        controller, default_options = (
            self._build_hdqn(fsm) if self.agent == hdqn.NAME else self._build_defaults()
        )
        specs = {spec.name: spec for spec in self.game_map.options}
        specs |= {
            name: OptionSpec(name, (), self.game_map.max_game_loops)
            for name in self.overrides
            if name not in specs
        }
        self._check_selectable(controller, specs)
        options = [
            default_options.get(name)
            or ScriptedOptionAdapter(spec, create_option(name, self.overrides.get(name, SCRIPTED)))
            for name, spec in specs.items()
        ]
        if (
            self.agent == hdqn.NAME
            and len({option.spec.channel for option in options[: len(self.game_map.options)]}) > 1
        ):
            raise HbotError("hdqn runs one subgoal at a time; put the map's options on one channel")
        return AgentComponents(
            self.agent,
            controller,
            options,
            self._build_termination(controller, bool(default_options)),
            self.user_controller,
        )

    def _build_defaults(self) -> tuple[BatchedController, dict[str, OptionBase]]:
        """Return the agent's own controller, and those of its options that are not scripted."""
        game_map, settings, default_type = (
            self.game_map,
            self.settings,
            SCRIPTED if self.agent == SCRIPTED else LEARNED,
        )
        controller_type, option_type = settings.controller or default_type, settings.options or default_type
        has_controller = len(game_map.options) > 1 or (settings.controller == RANDOM and self._has_new_option)
        if settings.controller and not has_controller:
            raise HbotError(
                f"controller={settings.controller} has no effect: {game_map.name} has one option, and so no "
                "controller; remove it"
            )
        if settings.options and not self._has_default_option:
            raise HbotError(
                f"options={settings.options} has no effect: every option is overridden; remove it"
            )
        if self.weights_directory is not None and not (
            (has_controller and controller_type == LEARNED)
            or (self._has_default_option and option_type == LEARNED)
        ):
            raise HbotError("this agent has no learned part to take weights; remove them")
        try:
            controller = (
                self._build_controller(controller_type)
                if has_controller
                else SingleOptionController(game_map.options[0].name)
            )
        except HbotError as error:
            if not overrides_selection(self.user_controller) or settings.controller or self.weights_directory:
                raise
            controller = _MissingController(error)
        specs = [
            spec for spec in game_map.options if spec.name not in self.overrides and option_type != SCRIPTED
        ]
        if option_type == RANDOM:
            return controller, {spec.name: model_loading.create_random_option(spec) for spec in specs}
        return controller, {
            spec.name: model_loading.load_option(self._weights, game_map, spec, self.user_classes)
            for spec in specs
        }

    @property
    def _has_new_option(self) -> bool:
        return not self.overrides.keys() <= {spec.name for spec in self.game_map.options}

    def _build_controller(self, controller_type: str) -> BatchedController:
        names = [spec.name for spec in self.game_map.options]
        if controller_type == LEARNED:
            return model_loading.load_controller(
                self._weights, self.game_map, [*names, *self.overrides], self.user_classes
            )
        return (
            RandomController()
            if controller_type == RANDOM
            else create_scripted_controller(names, self.settings.plan)
        )

    def _build_hdqn(self, fsm: hdqn.StateMachineSource) -> tuple[BatchedController, dict[str, OptionBase]]:
        settings = self.settings
        if settings != PlaySettings(controller=settings.controller) or settings.controller == RANDOM:
            raise HbotError("hdqn takes one setting: controller=scripted for its state machine, or learned")
        networks, has_meta_controller = model_loading.load_hdqn(self._weights, self.game_map)
        if settings.controller == LEARNED and not has_meta_controller:
            raise HbotError("these weights have no meta-controller; train one with --set learned_meta=true")
        machine = hdqn.StateMachineController(fsm, self.game_map.options)
        uses_meta_controller = has_meta_controller and settings.controller != SCRIPTED
        if not self._has_default_option:
            if not uses_meta_controller and self.weights_directory is not None:
                raise HbotError(
                    "weights has no effect: the state machine runs only overridden options; remove it"
                )
            if uses_meta_controller and fsm is not None:
                raise HbotError(
                    "fsm has no effect: the meta-controller runs only overridden options; remove it"
                )
        subgoals = hdqn.create_subgoals(machine, networks.q)
        controller = hdqn.MetaController(networks.meta, machine.specs) if uses_meta_controller else machine
        return controller, {
            subgoal.spec.name: subgoal for subgoal in subgoals if subgoal.spec.name not in self.overrides
        }

    def _check_selectable(self, controller: BatchedController, names: Collection[str]) -> None:
        if controller.option_names is None or overrides_selection(self.user_controller):
            return
        map_names = [spec.name for spec in self.game_map.options]
        for name in names:
            if name in controller.option_names:
                continue
            if name not in map_names:
                raise HbotError(
                    f"unknown option {name!r}, which no controller can select; "
                    f"choose from {', '.join(map_names)}, or add a --controller that selects it"
                )
            if isinstance(controller, LearnedController):
                raise HbotError(
                    f"the controller in {self._weights.directory} was trained for other options than "
                    f"this map's: it never selects {name}; train it on this map"
                )
            if name in self.overrides:
                raise HbotError(
                    f"option {name} has no effect: "
                    f"the {self.agent} agent's controller never selects it; remove it"
                )

    def _build_termination(
        self, controller: BatchedController, has_batched_option: bool
    ) -> Termination | None:
        if not self.settings.termination:
            is_trained = has_batched_option and isinstance(controller, LearnedController)
            return model_loading.load_termination(self._weights) if is_trained else None
        rule = termination.create_termination(self.settings.termination)
        first_spec, *other_specs = self.game_map.options
        if not has_batched_option:
            reason = "every option is scripted, and ends when its step() returns True"
        elif first_spec.is_per_unit and not (
            first_spec.initiation_any or other_specs or self._has_new_option
        ):
            reason = f"the only option of {self.game_map.name} runs at every step"
        else:
            return rule
        raise HbotError(f"termination={self.settings.termination} has no effect: {reason}; remove it")


class _MissingController(BatchedController):
    """Replaces a default controller that cannot load, which matters only if the user's calls `super()`."""

    def __init__(self, error: HbotError) -> None:
        self._error = error

    def select_options(self, *args: object) -> ControllerOutput:
        raise HbotError(f"super().select_option has no default controller on this map: {self._error}")
