"""The default state machine of `--agent hdqn`. Copy it to start your own."""

import numpy as np

import hbot
from hbot.agents.hdqn.views import Base, Status

State = hbot.StateMachine.State


def get_empty_mask(base: Base) -> np.ndarray:
    return np.zeros_like(base.buildable)


def get_mineral_mask(base: Base) -> np.ndarray:
    """Mark the main base's mineral fields, or the distant ones once it is saturated."""
    mineral_fields = base.units("MineralField")
    is_in_main_base = np.hypot(mineral_fields["x"] - base.home_x, mineral_fields["y"] - base.home_y) < 10
    is_saturated = base.far_patches > 0 and base.home_miners >= 3 * base.home_patches
    return base.under(mineral_fields[is_in_main_base != is_saturated])


def get_townhall_mask(base: Base) -> np.ndarray:
    return base.under(base.units("CommandCenter"))


def get_placement_mask(base: Base) -> np.ndarray:
    return base.buildable & (base.from_minerals > 5)


def get_shortest_queue_mask(base: Base) -> np.ndarray:
    barracks = base.units("Barracks")
    backlogs = barracks["queued"] - barracks["order_progress"]
    return base.under(barracks[(barracks["progress"] == 1) & (backlogs < base.barracks_backlog + 0.01)])


def is_always_true(game: Status) -> bool:
    return True


def has_workers_to_assign(game: Status) -> bool:
    return game.can("AssignSCV")


def needs_supply(game: Status) -> bool:
    supply = game.supply_cap + 8 * game.depots_coming
    required_supply = game.supply_used + 2.5 + 1.2 * (game.barracks + game.barracks_progress)
    return supply < required_supply and supply + 15 * game.halls_coming < 200 and game.loops_left > 1000


def needs_workers(game: Status) -> bool:
    pending_workers = np.ceil(game.halls_backlog)
    return (
        game.workers + pending_workers < 25
        and game.halls_backlog < 0.1
        and game.supply_used < game.supply_cap
    )


def is_barracks_almost_idle(game: Status) -> bool:
    return game.barracks_backlog < 0.05 and game.supply_used < game.supply_cap


def needs_barracks(game: Status) -> bool:
    is_below_limit = game.barracks + game.barracks_coming < 7
    return is_below_limit and game.can("BuildBarracks") and game.loops_left > 2500


class MarineMachine(hbot.StateMachine):
    table = {
        "wait": State(
            "Wait",
            get_empty_mask,
            unless={
                needs_workers: "train_worker",
                is_barracks_almost_idle: "train_marine",
                needs_barracks: "build_barracks",
            },
        ),
        "assign_workers": State("AssignSCV", get_mineral_mask, unless={is_always_true: "wait"}),
        "train_worker": State("BuildSCV", get_townhall_mask, then="wait"),
        "build_supply": State("BuildSupply", get_placement_mask, unless={is_always_true: "wait"}),
        "build_barracks": State("BuildBarracks", get_placement_mask, unless={is_always_true: "wait"}),
        "train_marine": State("ExpandArmy", get_shortest_queue_mask, then="wait"),
    }
    anywhere = {has_workers_to_assign: "assign_workers", needs_supply: "build_supply"}
