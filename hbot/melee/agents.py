"""Loading a Melee agent: a controller, the micro of each army option, and a macro."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from hbot.agents.hdqn.agent import NAME as HDQN
from hbot.agents.hdqn.agent import StateMachineSource
from hbot.errors import HbotError, match_choice
from hbot.macro.agents import LEARNED, SCRIPTED, MacroAgent, load_macro_agent
from hbot.melee.army import ARMY_OPTIONS
from hbot.melee.controller_policy import FEATURE_NAMES, LearnedController, MeleeControllerPolicy
from hbot.melee.hdqn import HDQNController, MeleeQNetwork
from hbot.melee.micro.engagement import Micro
from hbot.melee.micro.policy import ArmyMicroPolicy, LearnedMicro
from hbot.melee.micro.scripted import ScriptedMicro
from hbot.melee.player import MeleeController
from hbot.melee.scripted_controller import RandomController, ScriptedController
from hbot.rl.weights import Weights, get_bundled_weights_directory

TASK, BUNDLED_RACE = "Melee", "Terran"
SCRIPTED_CONTROLLER, RANDOM = "scripted-controller", "random"  # Both run over the learned options.
AGENTS = (LEARNED, HDQN, SCRIPTED, SCRIPTED_CONTROLLER, RANDOM)
CONTROLLER_NAME, MICRO_NAME = "controller", "micro"  # In a manifest.
MACRO_OPTION = "Macro"  # In `scripted_options`, it stands for the whole macro.


class MeleeAgent(NamedTuple):
    """A controller may keep state by env index, so an instance plays one side of one batch."""

    name: str
    controller: MeleeController
    macro_agent: MacroAgent
    micros: Sequence[Micro]  # For each of `ARMY_OPTIONS`.

    @property
    def race(self) -> str:
        return self.macro_agent.race


def describe_controller(race: str) -> dict[str, object]:
    """Return what a manifest records, so that weights for another race or other inputs are rejected."""
    return {"task": TASK, "race": race, "features": FEATURE_NAMES}


def check_arguments(agent: str, weights: str | Path | None, fsm: StateMachineSource) -> None:
    if fsm is not None and agent != HDQN:
        raise HbotError(f"--fsm does not apply to the {agent} agent; leave it out")
    if weights is not None and agent == SCRIPTED:
        raise HbotError("weights do not apply to the scripted agent; leave them out")


def load_melee_agent(
    race: str,
    agent: str = LEARNED,
    weights: str | Path | None = None,
    fsm: StateMachineSource = None,
    scripted_options: Collection[str] = (),
) -> MeleeAgent:
    """`scripted_options` names the army options, and `MACRO_OPTION`, that use their scripted versions."""
    agent, names = match_choice(agent, AGENTS, "agent"), (*ARMY_OPTIONS, MACRO_OPTION)
    scripted_options = [match_choice(name, names, "option") for name in scripted_options]
    check_arguments(agent, weights, fsm)
    scripted_micro = ScriptedMicro()
    if agent == SCRIPTED:
        return MeleeAgent(
            agent,
            ScriptedController(),
            load_macro_agent(race, SCRIPTED),
            [scripted_micro] * len(ARMY_OPTIONS),
        )

    if weights is None and agent in (LEARNED, HDQN) and race != BUNDLED_RACE:
        raise HbotError(
            f"the bundled {TASK} weights play {BUNDLED_RACE}; for {race}, pass the weights of "
            f"`hbot train {TASK} --race {race}`, or use the agent {SCRIPTED_CONTROLLER}"
        )
    stored = (
        open_bundled_weights(HDQN if agent == HDQN else BUNDLED_RACE)
        if weights is None
        else Weights(Path(weights).expanduser())
    )
    controller: MeleeController = RandomController() if agent == RANDOM else ScriptedController()
    macro = LEARNED
    if agent in (LEARNED, HDQN):
        metadata = read_controller_metadata(stored, HDQN if agent == HDQN else CONTROLLER_NAME, race)
        macro = metadata["macro"]
        if agent == HDQN:
            controller = HDQNController(stored.load(HDQN, MeleeQNetwork()), fsm)
        else:
            controller = LearnedController(stored.load(CONTROLLER_NAME, MeleeControllerPolicy()))
    learned_micro = LearnedMicro(
        (open_bundled_weights() if agent == HDQN else stored).load(MICRO_NAME, ArmyMicroPolicy())
    )
    micros: list[Micro] = [
        scripted_micro if name in scripted_options else learned_micro for name in ARMY_OPTIONS
    ]
    return MeleeAgent(
        agent,
        controller,
        load_macro_agent(race, SCRIPTED if MACRO_OPTION in scripted_options else macro),
        micros,
    )


def read_controller_metadata(weights: Weights, name: str, race: str) -> dict:
    metadata = weights.get_metadata(name)
    metadata |= metadata.get("figures", {})  # Where a run of one network keeps its own entries.
    if (metadata.get("task"), metadata.get("race")) != (TASK, race):
        raise HbotError(
            f"{weights.directory} holds no {race} agent for {TASK}; "
            f"give a directory from `hbot train {TASK} --race {race}`"
        )
    if metadata.get("features") != FEATURE_NAMES or "macro" not in metadata:
        raise HbotError(f"{weights.directory} was trained with other features; train it again")
    return metadata


def open_bundled_weights(name: str = BUNDLED_RACE) -> Weights:
    """Those of `BUNDLED_RACE` include the micro, which serves every race."""
    return Weights(get_bundled_weights_directory(TASK, name))
