"""Combat, waves and fog of war, observed through a python-sc2 bot."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sc2.data import ActionResult
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId
from sc2.position import Point2
from sc2.unit_command import UnitCommand

import hbot
from benchmarks import fidelity
from hbot.agents import model_loading
from hbot.encoders.observation_batch import ObservationBatch
from hbot.game import maps, unit_types
from hbot.sim import action_results
from hbot.sim.simulator import Simulator
from tests.helpers import CAPTURE, format_units_table, needs_capture, run_script, write_map

MARINE = UnitTypeId.MARINE
COMBAT_MAPS = ["DefeatRoaches", "DefeatZerglingsAndBanelings", "FindAndDefeatZerglings"]


def write_combat_map(directory, *tables, keys=""):
    (path := directory / "Arena.toml").write_text(
        f"version = 2\nmax_game_loops = 2000\n{keys}\n{''.join(tables)}"
    )
    return path


def test_duel_damage_and_cooldowns_match_weapon_data(tmp_path):
    async def script(bot):
        bot.units.first.attack(bot.enemy_units.first)
        hit_loops, damage = {"marine": [], "roach": []}, {"marine": [], "roach": []}
        health = {"marine": 45, "roach": 145}
        while bot.units(MARINE):
            for name, unit in ("marine", bot.units(MARINE).first), ("roach", bot.enemy_units.first):
                if unit.health < health[name]:
                    hit_loops[name].append(bot.state.game_loop)
                    damage[name].append(health[name] - unit.health)
                health[name] = unit.health
            yield
        assert damage["marine"] == [16, 16]
        assert damage["roach"] == pytest.approx(
            [5] * len(hit_loops["roach"]), abs=0.02
        )  # 6 damage minus 1 armor.
        assert 31 <= np.diff(hit_loops["marine"])[0] <= 35
        assert set(np.diff(hit_loops["roach"])) <= {13, 14, 15, 16}
        for _ in range(160):
            yield
        assert bot.enemy_units.first.health - health["roach"] == pytest.approx(2.734, abs=0.05)

    run_script(
        script,
        write_combat_map(
            tmp_path, format_units_table("Marine", (20, 20)), format_units_table("Roach", (28, 20), owner=2)
        ),
        game_step=1,
    )


def test_splash_damages_all_units_within_radius(tmp_path):
    async def script(bot):
        for marine in bot.units:
            marine.hold_position()
        await bot.client.debug_kill_unit(bot.enemy_units)
        yield
        assert sorted(marine.health for marine in bot.units) == [10, 10, 45]

    marines = format_units_table("Marine", (20, 22), (22.5, 20), (17.3, 20))
    run_script(
        script,
        write_combat_map(tmp_path, marines, format_units_table("Baneling", (20, 20), owner=2)),
        game_step=1,
    )


def test_attack_move_engages_enemies_and_move_does_not(tmp_path):
    def script(ability, kill_count):
        async def play(bot):
            for marine in bot.units:
                marine(ability, Point2((40, 20)))
            for _ in range(30):
                yield
            assert len(bot.enemy_units) == 1 - kill_count

        return play

    map_path = write_combat_map(
        tmp_path,
        format_units_table("Marine", (10, 19), (10, 20), (10, 21)),
        format_units_table("Zergling", (20, 24), owner=2),
    )
    run_script(script(AbilityId.ATTACK, 1), map_path)
    run_script(
        script(AbilityId.MOVE_MOVE, 0),
        write_combat_map(
            tmp_path, format_units_table("Marine", (10, 20)), format_units_table("Roach", (20, 25), owner=2)
        ),
    )


def test_group_paths_around_obstacle_without_overlap(tmp_path):
    async def script(bot):
        for marine in bot.units:
            marine.move(Point2((30, 20)))
        for _ in range(40):
            yield
        assert bot.units.idle.amount == 12
        assert bot.units.furthest_distance_to(Point2((30, 20))) < 3
        assert min(a.distance_to(b) for a in bot.units for b in bot.units if a.tag != b.tag) > 0.4

    marines = format_units_table("Marine", (10, 20), keys='count = 12\nformation = "cluster"')
    run_script(
        script,
        write_combat_map(
            tmp_path,
            marines,
            format_units_table("DestructibleDebris6x6", (20, 20)),
            format_units_table("Roach", (60, 60), owner=2),
        ),
    )


def test_simultaneous_last_kills_spawn_one_wave():
    async def script(bot):
        assert (len(bot.units), bot.enemy_race.name) == (9, "Zerg")
        initial_marines, roaches = bot.units.tags, bot.enemy_units.tags
        await bot.client.debug_kill_unit(bot.enemy_units + bot.units.take(1))
        yield
        assert (len(bot.units), len(bot.enemy_units), bot.state.score.score) == (8 + 5, 4, 39)
        assert bot.state.dead_units >= roaches
        assert not bot.units.tags & initial_marines

    run_script(script, "DefeatRoaches")


def test_survivors_keep_damage_in_next_wave():
    async def script(bot):
        while min(marine.health for marine in bot.units) == 45:
            bot.units.first.attack(bot.enemy_units.center)
            yield
        health_values = sorted(marine.health for marine in bot.units)
        await bot.client.debug_kill_unit(bot.enemy_units)
        yield
        assert sorted(marine.health for marine in bot.units) == health_values + [45] * 5

    run_script(script, "DefeatRoaches", game_step=1)


def test_game_ends_when_last_marine_dies():
    result = hbot.play(hbot.HBot("DefeatRoaches", agent="random"), "DefeatRoaches", backend="sim")
    assert (result.outcome, result.score % 10) == ("Defeat", 1)
    assert result.loops < 1920


def test_fog_hides_enemies_and_leaves_snapshots_of_resources(tmp_path):
    async def script(bot):
        start, mineral_field = bot.units.first.position, bot.mineral_field.first
        assert (len(bot.enemy_units), mineral_field.is_snapshot, mineral_field.mineral_contents) == (
            0,
            True,
            0,
        )
        assert (bot.is_visible(start), bot.state.visibility[(40, 20)]) == (True, 0)
        bot.units.first.move(Point2((32, 20)))
        for _ in range(25):
            yield
        assert (len(bot.enemy_units), bot.mineral_field.first.mineral_contents) == (1, 1800)
        assert bot.state.visibility[start.rounded] == 1
        zergling = bot.enemy_units.first
        bot.units.first.move(start)
        for _ in range(10):
            yield
        command = UnitCommand(AbilityId.ATTACK, bot.units.first, zergling)
        assert await bot.client.actions([command], True) == [ActionResult.CantTargetThatUnit]

    distant_units = (
        format_units_table("Zergling", (40, 20), owner=2),
        format_units_table("MineralField", (38, 24.5)),
    )
    run_script(
        script,
        write_combat_map(tmp_path, format_units_table("Marine", (10, 20)), *distant_units, keys="fog = true"),
    )


def test_enemies_attack_workers_and_marines_can_attack_allies(tmp_path):
    async def attack_base(bot):
        await bot.client.debug_create_unit([(UnitTypeId.ZERGLING, 6, Point2((26, 27)), 2)])
        for _ in range(40):
            yield
        assert bot.supply_workers == bot.supply_used < 12

    async def attack_own_marine(bot):
        first, second = bot.units(MARINE)
        first.attack(second)
        for _ in range(20):
            yield
        assert (bot.units(MARINE).tags, bot.supply_used) == ({first.tag}, 13)

    run_script(attack_base)
    run_script(
        attack_own_marine, write_map(tmp_path, 2000, extra=format_units_table("Marine", (40, 25), (40, 30)))
    )


@pytest.mark.parametrize("name", [*COMBAT_MAPS, "MoveToBeacon", "CollectMineralShards"])
@given(seed=st.integers(0, 2**40))
def test_combat_accepts_legal_actions_and_is_independent_of_step_size(name, seed):
    game_map, rng = maps.load_map(name), np.random.default_rng(seed)
    single_step, split_step = Simulator([game_map], [seed]), Simulator([game_map], [seed + 1])
    split_step.advance(split_step.all_env_indices, 100)
    split_step.reset(split_step.all_env_indices, [seed])
    option = model_loading.create_random_option(game_map.flat_option)
    state = option.get_initial_state(1)
    for _ in range(12):
        actions = option.select_actions(
            ObservationBatch(single_step, single_step.all_env_indices), state, rng
        )
        assert (single_step.apply_actions(actions) == action_results.SUCCESS).all()
        split_step.apply_actions(actions)
        for simulator, loops in (single_step, 40), (split_step, 33), (split_step, 7):
            simulator.advance(simulator.all_env_indices, loops)
    table = single_step.get_units(single_step.all_env_indices)[0]
    left, bottom, right, top = game_map.terrain.playable_area
    assert table.tolist() == split_step.get_units(split_step.all_env_indices)[0].tolist()
    table = table[table["unit_type"] != unit_types.NONE]
    assert ((left <= table["x"]) & (table["x"] <= right) & (bottom <= table["y"]) & (table["y"] <= top)).all()


@needs_capture
def test_kill_intervals_match_real_replay():
    real = fidelity.compute_metrics(
        fidelity.load_real_episodes(CAPTURE.parent / "defeat_roaches_replay.json")
    )
    simulated = fidelity.compute_metrics(list(fidelity.simulate_episode(seed)) for seed in range(60))
    for name in list(real)[:3]:  # The other metrics depend mostly on the replay's unknown player.
        assert simulated[name] == pytest.approx(real[name], rel=0.1), name
