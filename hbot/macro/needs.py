"""What a goal still needs: the products that are missing, with their tech, and the wall."""

import numpy as np

from hbot.game.tables import records
from hbot.macro.catalog import WAIT
from hbot.macro.census import Census

_MAX_REPOWERING_PYLONS = 30  # Bounds the spending if no free position can power a structure.


class Needs:
    """Arrays are [B, options]."""

    def __init__(self, census: Census) -> None:
        catalog, memory, env_indices = census.catalog, census.memory, census.env_indices
        self.targets = memory.targets[env_indices]
        self.counts = census.completed + census.pending
        self.wall_deficits, has_wall = _find_wall_deficits(census)
        is_met = census.completed >= self.targets
        is_met[:, catalog.expand] = census.completed[:, catalog.townhall] >= self.targets[:, catalog.expand]
        self.is_reached = is_met.all(1) & has_wall  # A mined-out base counts here, though it is replaced.

        deficits = np.maximum(self.targets - self.counts, self.wall_deficits)
        if catalog.consumes.any():
            deficits = np.maximum(deficits, self.targets - self.counts + deficits @ catalog.consumes)
        if catalog.race == "Protoss":
            pylon_counts, is_unfinished = self.counts[:, catalog.supply], ~self.is_reached
            lacks_power = (census.sum_by_game(census.is_unpowered) > 0) & (
                pylon_counts < _MAX_REPOWERING_PYLONS
            )
            lacks_power |= is_unfinished & (memory.extra_targets[env_indices, catalog.supply] > pylon_counts)
            lacks_power &= census.pending[:, catalog.supply] == 0
            deficits[:, catalog.supply] = np.maximum(deficits[:, catalog.supply], lacks_power)
        self.bare_host_counts = (
            self.counts - self.counts @ catalog.hosts - memory.blocked_host_counts[env_indices]
        )
        is_absent = self.counts == 0
        while (is_added := ((deficits @ catalog.requires) > 0) & is_absent & (deficits == 0)).any():
            deficits[is_added] = 1
        if catalog.race == "Terran":
            add_on_deficits = deficits @ catalog.hosts
            deficits = np.maximum(deficits, (add_on_deficits - self.bare_host_counts) * (add_on_deficits > 0))
        deficits[:, catalog.townhall] = np.maximum(
            deficits[:, catalog.townhall] - deficits[:, catalog.expand], 0
        )
        self.deficits = deficits  # Products that are needed and not yet ordered.


def _find_wall_deficits(census: Census) -> tuple[np.ndarray, np.ndarray]:
    """Return the wall's structures that are not yet ordered, and whether it is complete or not required."""
    memory, units = census.memory, census.units
    deficits, uses_wall = np.zeros_like(census.completed), memory.uses_wall[census.env_indices]
    if not uses_wall.any():
        return deficits, ~uses_wall
    is_builder = census.categories == records.BUILD
    indices = ((census.is_structure | is_builder) & uses_wall[census.rows]).nonzero()[0]
    rows, is_builder = census.rows[indices], is_builder[indices]
    x = np.where(is_builder, units["order_x"][indices], units["x"][indices])
    y = np.where(is_builder, units["order_y"][indices], units["y"][indices])
    positions = memory.wall_positions[census.env_indices[rows]]
    matches, wall_indices = (
        np.hypot(positions[..., 0] - x[:, None], positions[..., 1] - y[:, None]) < 1.5
    ).nonzero()
    options = memory.wall_options[census.env_indices] * uses_wall[:, None]
    progress = np.where(options == WAIT, 2, 0)  # 1 once ordered, and 2 once complete.
    is_complete = census.is_complete[indices] & ~is_builder
    np.maximum.at(progress, (rows[matches], wall_indices), 1 + is_complete[matches])
    missing_rows, missing_indices = (progress == 0).nonzero()
    np.add.at(deficits, (missing_rows, options[missing_rows, missing_indices]), 1)
    return deficits, (progress == 2).all(1)
