"""A two-player game on the batched simulator, built from a list of units and commanded by `AbilityId`."""

from pathlib import Path

import numpy as np

from hbot.game import maps
from hbot.game.observation import create_actions
from hbot.game.tables import records
from hbot.sim import action_results, scheduling
from hbot.sim.simulator import Simulator
from hbot.sim.state import RESEARCHED
from hbot.sim.systems import accounting, path_following, production, unit_stats, visibility

PASSIVE_OVERRIDES = {name: {"weapons": [], "regeneration": 0} for name in ("Roach", "Ultralisk", "Overlord")}


class RecordView:
    """Attribute access to a record or an array of records. `np.recarray` hides a field named `flags`."""

    def __init__(self, value):
        vars(self)["_value"] = value

    def __getitem__(self, key):
        value = self._value[key]
        return RecordView(value) if value.dtype.names else value

    def __setitem__(self, key, value):
        self._value[key] = getattr(value, "_value", value)

    def __len__(self):
        return len(self._value)

    __getattr__, __setattr__ = __getitem__, __setitem__


class Scenario:
    """`units` are (owner, type name, x, y), with an optional dict of `[[units]]` keys. Owner 0 is neutral.

    Both players get `upgrades`, `vespene` and `extra_supply`. `map_keys` are keys of a map file.
    """

    def __init__(self, *units, upgrades=(), vespene=0, extra_supply=0, seed=0, **map_keys):
        document = {"version": 2, "max_game_loops": 20_000, "units": [_create_table(*unit) for unit in units]}
        self.map = maps.build_map(document | map_keys, Path("Scenario.toml"))
        self.tables, self.simulator = self.map.tables, Simulator([self.map], [seed])
        # The systems also run uncompiled, on these views.
        self.game = RecordView(self.simulator.states[0])
        self.data = RecordView(self.simulator.data[0])
        self.players = self.game.players
        self.units = self.find_units()  # The initial units, in the order of `units`.
        scheduling.enable_ticking(self.game)
        for owner in (1, 2):
            self.players[owner].vespene += vespene
            self.players[owner].supply_provided += extra_supply
            self.grant_upgrades(owner, *upgrades)

    @property
    def loop(self):
        return int(self.game.loop)

    def grant_upgrades(self, owner, *names):
        for name in names:
            production.finish_research(self.game, self.data, owner, self.tables.upgrade_by_name[name])

    def has_upgrade(self, owner, name):
        return self.players[owner].upgrades[self.tables.upgrade_by_name[name]] == RESEARCHED

    def get_supply(self, owner):
        """Return the used supply and the cap."""
        return self.players[owner].supply_used, accounting.get_supply_cap(self.players[owner])

    def find_units(self, type_name=None, owner=None):
        units = [ScenarioUnit(self, slot) for slot in np.flatnonzero(self.game.flags).tolist()]
        return [unit for unit in units if type_name in (None, unit.type_name) and owner in (None, unit.owner)]

    def advance(self, loops):
        self.simulator.advance(self.simulator.all_env_indices, loops)

    def wait_until(self, condition, timeout=2000, step=1):
        """Advance until `condition()` is true, and return the elapsed game loops."""
        for elapsed in range(0, timeout + 1, step):
            if condition():
                return elapsed
            self.advance(step)
        raise AssertionError(f"the condition is still false after the timeout of {timeout} game loops")


def create_scenario(*units, **keys):
    """As `Scenario`, but the types of `PASSIVE_OVERRIDES` are targets that do not attack or regenerate."""
    return Scenario(*units, overrides=PASSIVE_OVERRIDES, **keys)


def _create_table(owner, type_name, x, y, keys=None):
    return {"type": type_name, "positions": [[x, y]]} | ({"owner": owner} if owner else {}) | (keys or {})


class ScenarioUnit:
    """A live view of one unit. `state` is its writable `UNIT_STATE` record: `unit.state.energy = 200`."""

    def __init__(self, scenario, slot):
        self.scenario, self.slot, self.state = scenario, slot, scenario.game.units[slot]
        self.tag, self._arguments = int(self.state.tag), (scenario.game, scenario.data)

    def __repr__(self):
        return f"{self.type_name} in slot {self.slot}"

    def try_command(self, ability, target=None, queue=False):
        """`target` is a unit or a point. Return the action result."""
        actions = create_actions(1)
        actions["ability"], actions["unit"], actions["queue"] = ability.value, self.tag, queue
        if isinstance(target, ScenarioUnit):
            actions["target"] = target.tag
        elif target is not None:
            actions["x"], actions["y"] = target
        return int(self.scenario.simulator.apply_actions(actions, self.owner)[0])

    def command(self, ability, target=None, queue=False):
        result = self.try_command(ability, target, queue)
        assert result == action_results.SUCCESS, f"{ability.name} of {self} has the action result {result}"

    def kill(self):
        unit_stats.kill_unit(self.scenario.game, self.slot)

    def get_distance(self, target):
        """Between centers. `target` is a unit or a point."""
        return float(np.hypot(*np.subtract(self.position, getattr(target, "position", target))))

    def is_targetable_by(self, player):
        return bool(visibility.is_targetable(*self._arguments, player, self.slot))

    @property
    def is_alive(self):
        return bool(self.flags) and self.state.tag == self.tag

    @property
    def owner(self):
        return int(self.state.owner)

    @property
    def flags(self):
        return int(self.scenario.game.flags[self.slot])

    @property
    def type_name(self):
        return self.scenario.tables.unit_type_names[self.scenario.game.unit_types[self.slot]]

    @property
    def position(self):
        return tuple(map(float, path_following.get_position(*self._arguments, self.slot)))

    @property
    def health(self):
        return unit_stats.get_health(self.scenario.game, self.state) if self.is_alive else 0.0

    @property
    def max_health(self):
        return self.state.stats[records.MAX_HEALTH]

    @property
    def shields(self):
        return unit_stats.get_shields(*self._arguments, self.slot)

    @property
    def damage(self):
        """The health and shields that it lacks."""
        return self.max_health - self.health + self.state.shield_damage

    @property
    def build_progress(self):
        return unit_stats.get_build_progress(self.scenario.game, self.state)

    @property
    def buff_names(self):
        names = ("", *self.scenario.tables.buffs)
        return {names[active.buff] for active in self.state.buffs[: self.state.buff_count]}

    @property
    def order_names(self):
        orders = self.state.orders[: self.state.order_count]
        return [self.scenario.tables.ability_names[order.ability] for order in orders]
