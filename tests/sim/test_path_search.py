"""Jump point search against Dijkstra's algorithm, on random terrain."""

import numpy as np
import pytest
from scipy.sparse import csgraph, lil_array

from hbot.game.rules import PATHABLE
from hbot.sim.systems import path_search
from tests.sim.scenario import Scenario

SIZE = 40  # Over `MAX_JUMP`.


def compute_costs(is_free, start):
    graph = lil_array((SIZE * SIZE, SIZE * SIZE))
    for y, x in np.argwhere(is_free):
        for dx, dy in (1, 0), (0, 1), (1, 1), (-1, 1):
            if is_free[y + dy, x + dx] and is_free[y, x + dx] and is_free[y + dy, x]:
                cost = path_search.DIAGONAL_COST if dx and dy else path_search.STRAIGHT_COST
                graph[y * SIZE + x, (y + dy) * SIZE + x + dx] = cost
    return csgraph.dijkstra(graph, directed=False, indices=start).reshape(SIZE, SIZE)


@pytest.mark.parametrize("obstacle_density", [0.01, 0.1, 0.25, 0.4])
def test_path_is_shortest_or_ends_at_nearest_reachable_cell(obstacle_density):
    rng, scenario = np.random.default_rng(0), Scenario((1, "Marine", 5, 5), size=[SIZE, SIZE])
    is_free = np.pad(rng.random((SIZE - 2, SIZE - 2)) > obstacle_density, 1)
    scenario.game.cells[: SIZE * SIZE] = is_free.ravel() * PATHABLE
    start = int(rng.choice(np.flatnonzero(is_free)))
    costs, (rows, columns) = compute_costs(is_free, start), np.indices(is_free.shape)
    for _ in range(6):
        (left, bottom), size = rng.integers(0, SIZE - 3, 2).tolist(), int(rng.integers(1, 4))
        goal, tolerance = (left, bottom, left + size, bottom + size), int(size > 1)
        dx, dy = abs(columns - columns.clip(left, goal[2] - 1)), abs(rows - rows.clip(bottom, goal[3] - 1))
        count, arrives = path_search.search_path(
            scenario.game, scenario.data, PATHABLE, start, goal, tolerance
        )
        y, x = np.divmod([*scenario.data.search_heap[:count], start], SIZE)
        assert is_free[y, x].all() and is_free[y[1:], x[:-1]].all() and is_free[y[:-1], x[1:]].all()
        is_diagonal = np.diff(x) * np.diff(y) != 0
        cost = np.where(is_diagonal, path_search.DIAGONAL_COST, path_search.STRAIGHT_COST).sum()
        goal_cost = costs[dx + dy <= tolerance].min()
        assert arrives == np.isfinite(goal_cost)
        assert cost == (goal_cost if arrives else costs[y[0], x[0]])
        if not arrives:
            assert np.hypot(dx, dy)[y[0], x[0]] == np.hypot(dx, dy)[np.isfinite(costs)].min()
