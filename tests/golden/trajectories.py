"""Digests of seeded games, for every agent on every bundled map with options.

After an intended change of behavior, rewrite the file with `python -m tests.golden.trajectories`.
"""

import hashlib
import json
from contextlib import asynccontextmanager
from pathlib import Path

import numpy as np
from s2clientprotocol import sc2api_pb2

import hbot
from hbot.bot.mini_game_hierarchy import MiniGameHierarchy
from hbot.envs.option_vector_env import play_episodes
from hbot.game import maps
from hbot.launcher.backends import SimulatorBackend
from hbot.training.command_args import PlayRequest

GOLDEN_PATH = Path(__file__).with_name("trajectories.json")
SEED = 7
MAX_GAME_LOOPS = 4800  # Through python-sc2. The batched games run to their end.
EXPERIMENTS = ["StochasticMDP/hdqn", "StochasticMDP/dqn", "Montezuma/hdqn"]


class HashingBackend(SimulatorBackend):
    """Hashes every action request, and the positions and score of every observation."""

    max_game_loops = MAX_GAME_LOOPS

    @asynccontextmanager
    async def connect(self, *args):
        self.digest = hashlib.sha256()
        async with super().connect(*args) as self.connection:
            yield self

    async def send_bytes(self, message):
        self.digest.update(sc2api_pb2.Request.FromString(message).action.SerializeToString())
        await self.connection.send_bytes(message)

    async def receive_bytes(self):
        message = await self.connection.receive_bytes()
        observation = sc2api_pb2.Response.FromString(message).observation.observation
        positions = [(unit.pos.x, unit.pos.y) for unit in observation.raw_data.units]
        self.digest.update(np.round([*np.ravel(positions), observation.score.score], 2).tobytes())
        return message


def list_cases():
    cases = []
    for name in maps.get_bundled_maps():
        if maps.load_map(name).options:
            cases += [f"{name}/{agent}" for agent in ("options", "scripted", "random", "batched")]
    return [*cases, "BuildMarines/hdqn", "VariedBases/hdqn", *EXPERIMENTS]


def record_trajectory(case):
    name, agent = case.split("/")
    if case in EXPERIMENTS:
        return record_experiment(name, agent)
    if agent == "batched":
        components = MiniGameHierarchy.load(name).components
        seeds = SEED + np.arange(4)
        return play_episodes([maps.load_map(name)], seeds, components.controller, components.options).tolist()
    backend = HashingBackend(maps.load_map(name))
    result = hbot.play(hbot.HBot(MiniGameHierarchy.load(name, agent=agent)), backend, seed=SEED)
    return {"score": result.score, "digest": backend.digest.hexdigest()[:16]}


def record_experiment(name, agent):
    from hbot.experiments import mdp, montezuma

    if name == "StochasticMDP":
        results = mdp.play(PlayRequest(agent=agent, seed=SEED, games=12))
    else:
        results = montezuma.play(
            PlayRequest(agent=agent, seed=SEED, overrides=("gif=false", "game.max_episode_steps=400"))
        )
    return [result.score for result in results]


if __name__ == "__main__":
    lines = [f"  {json.dumps(case)}: {json.dumps(record_trajectory(case))}" for case in list_cases()]
    GOLDEN_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")
