"""The speed profile of a worker's queued moves."""

import numpy as np
from sc2.ids.ability_id import AbilityId

from tests.sim.scenario import Scenario


def record_walk(*goals):
    """Return an SCV's x at each game loop until it has no order."""
    scenario = Scenario((1, "SCV", 10, 20))
    [worker], positions = scenario.units, []
    for x in goals:
        worker.command(AbilityId.MOVE, (x, 20), queue=True)
    while worker.order_names:
        scenario.advance(1)
        positions.append(worker.position[0])
    return positions


def test_worker_does_not_brake_at_a_queued_waypoint():
    np.testing.assert_allclose(record_walk(15, 20), record_walk(20), atol=1e-6)
