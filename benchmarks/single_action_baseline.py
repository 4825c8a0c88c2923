"""Why raw commands outscore the published agents: python -m benchmarks.single_action_baseline

Those agents issue one order per step to the selected units, which are mostly the whole army.
This plays the simulator under that limit.
"""

import numpy as np

from benchmarks.common import FIRST_SEED
from hbot.agents import model_loading
from hbot.agents.controllers import SingleOptionController
from hbot.agents.options import BatchedOption
from hbot.encoders.micro.action_space import UnitGroup, get_first_target_index, get_positions
from hbot.encoders.observation_batch import ObservationBatch
from hbot.envs.option_vector_env import play_episodes
from hbot.game import maps
from hbot.rl.sampling import RandomSource
from hbot.rl.vector_env import ArrayDict

GAME_COUNT = 100


class NearestTargetOption(BatchedOption):
    """Sends every marine to the target that is nearest to the first marine."""

    def compute_target_costs(self, group: UnitGroup) -> np.ndarray:
        return abs(get_positions(group.targets) - get_positions(group.units)[:, :1])

    def select_actions(self, batch: ObservationBatch, state: ArrayDict, rng: RandomSource) -> np.ndarray:
        group = UnitGroup(batch, self.spec)
        targets = np.where(group.target_mask, self.compute_target_costs(group), np.inf).argmin(1)
        actions = (get_first_target_index(self.spec) + targets) * group.target_mask.any(1)
        return group.decode_actions(actions[:, None] * group.unit_mask)


class TopmostTargetOption(NearestTargetOption):
    def compute_target_costs(self, group: UnitGroup) -> np.ndarray:
        return -group.targets["y"]


if __name__ == "__main__":
    for name in ("CollectMineralShards", "DefeatRoaches", "DefeatZerglingsAndBanelings"):
        game_map, seeds = maps.load_map(name), range(FIRST_SEED, FIRST_SEED + GAME_COUNT)
        [spec] = game_map.options
        learned_option = model_loading.load_option(model_loading.open_weights(game_map, None), game_map, spec)
        options = {
            "nearest": NearestTargetOption(spec),
            "topmost": TopmostTargetOption(spec),
            "learned": learned_option,
        }
        for label, option in options.items():
            scores = play_episodes([game_map], seeds, SingleOptionController(spec.name), [option])
            print(f"{name:28} {label}: {scores.mean():.1f}")
