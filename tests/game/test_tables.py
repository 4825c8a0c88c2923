import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sc2.constants import geyser_ids, mineral_ids
from sc2.dicts.generic_redirect_abilities import GENERIC_REDIRECT_ABILITIES
from sc2.dicts.unit_research_abilities import RESEARCH_INFO
from sc2.dicts.unit_train_build_abilities import TRAIN_INFO
from sc2.game_data import Cost, GameData
from sc2.ids.ability_id import AbilityId
from sc2.ids.unit_typeid import UnitTypeId

from hbot.errors import HbotError
from hbot.game import ability_types, unit_types
from hbot.game.tables import flags, records
from hbot.game.tables.loader import load_tables, restrict_products
from hbot.game.tables.overrides import UNIT_KEYS, WEAPON_KEYS
from hbot.server.game_data_response import build_response_data

TABLES = load_tables()
DATA = TABLES.record[0]
DOCUMENTATION = (Path(__file__).parents[2] / "docs" / "game-data.md").read_text(encoding="utf-8")


def get_type_row(name, tables=TABLES):
    return tables.record[0]["unit_types"][tables.unit_type_by_name[name]]


def get_weapon_row(name, index=0, tables=TABLES):
    return tables.record[0]["weapons"][get_type_row(name, tables)["weapons"][index]]


def get_ability_row(name):
    return DATA["abilities"][TABLES.ability_by_name[name]]


def get_ability_names(row):
    return [TABLES.ability_names[ability] for ability in row["abilities"][: row["ability_count"]]]


def resolve_command(actor, ability):
    row = DATA["unit_types"][TABLES.unit_type_by_api_id[actor.value]]
    candidates = map(get_ability_row, get_ability_names(row))
    return next(entry for entry in candidates if ability.value in (entry["api_id"], entry["generic_id"]))


def to_dense_type(api_type):
    return TABLES.unit_type_by_api_id[api_type.value] if api_type else records.NONE


def get_documented_names(heading):
    section = DOCUMENTATION.split(f"## {heading}\n")[1].split("\n## ")[0]
    return {
        name for row in re.findall(r"^\|.*", section, re.MULTILINE) for name in re.findall(r"`(\w+)`", row)
    }


def test_loader_imports_no_heavy_library():
    code = (
        "import sys; from hbot.game.tables.loader import load_tables; load_tables();"
        "print(*{'numba', 'sc2', 'msgspec', 'torch'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_every_ability_and_buff_is_reachable():
    used_abilities = {name for unit in TABLES.units.values() for name in unit["abilities"]}
    assert used_abilities == TABLES.abilities.keys()
    effects = DATA["effects"]
    assert set(effects["buff"][effects["opcode"] == records.APPLY_BUFF]) == set(TABLES.buff_by_name.values())


def test_rows_have_the_fields_that_their_category_needs():
    abilities, effects = DATA["abilities"], DATA["effects"]
    categories = abilities["category"]
    has_product = np.isin(categories, [records.BUILD, records.TRAIN, records.MORPH, records.LAND])
    assert abilities["product"][has_product].all() and abilities["duration"][has_product].all()
    assert effects["opcode"][abilities["effect"][categories == records.CAST]].all()
    assert abilities["cooldown_index"][abilities["cooldown"] > 0].all()
    assert effects["unit_type"][effects["opcode"] == records.SPAWN].all()
    assert effects["period"][effects["repeat_count"] > 1].all()
    assert DATA["buffs"]["period"][DATA["buffs"]["periodic_effect"] > 0].all()


def test_unit_types_are_consistent():
    for name in TABLES.units:
        row = get_type_row(name)
        autocasts = DATA["abilities"]["autocast"][row["abilities"]]
        assert np.flatnonzero(autocasts).tolist() == list(range(row["autocast_count"])), name
        assert row["flags"] & (flags.GROUND | flags.AIR) and row["stats"][records.MAX_HEALTH] > 0, name
        if row["width"]:
            assert not row["flags"] & flags.FLYING and not row["stats"][records.SPEED], name
        if row["move_ability"]:
            assert row["attack_ability"] and not row["width"], name


def test_ability_names_and_generic_ids_match_python_sc2():
    for name, ability in TABLES.abilities.items():
        if ability["api_id"]:
            api_id = AbilityId[ability.get("base", name)]
            assert api_id.value == ability["api_id"]
            if api_id in GENERIC_REDIRECT_ABILITIES:
                assert GENERIC_REDIRECT_ABILITIES[api_id].value == ability["generic_id"], name


def test_production_matches_python_sc2():
    for actor, products in TRAIN_INFO.items():
        if actor == UnitTypeId.CREEPTUMOR:  # It has burrowed by the time that it can build.
            continue
        for product, expected in products.items():
            row = resolve_command(actor, expected["ability"])
            if row["category"] == records.CAST:
                assert DATA["effects"][row["effect"]]["opcode"] == records.SPAWN
                continue
            if (actor, product) == (UnitTypeId.QUEEN, UnitTypeId.CREEPTUMOR):
                product = UnitTypeId.CREEPTUMORQUEEN
            # python-sc2 lists a hatchery for ravagers.
            required = (
                UnitTypeId.ROACHWARREN if product == UnitTypeId.RAVAGER else expected.get("required_building")
            )
            assert (row["product"], row["required_type"]) == (to_dense_type(product), to_dense_type(required))
            assert row["needs_tech_lab"] == expected.get("requires_techlab", False)


def test_research_matches_python_sc2():
    for actor, upgrades in RESEARCH_INFO.items():
        for upgrade, expected in upgrades.items():
            row, previous = resolve_command(actor, expected["ability"]), expected.get("required_upgrade")
            assert row["upgrade"] == TABLES.upgrade_by_api_id[upgrade.value]
            assert row["required_type"] == to_dense_type(expected.get("required_building"))
            assert row["required_upgrade"] == (TABLES.upgrade_by_api_id[previous.value] if previous else 0)


@pytest.mark.parametrize(
    ("name", "minerals", "vespene", "loops"),
    [
        ("COMMANDCENTERTRAIN_SCV", 50, 0, 271),
        ("TERRANBUILD_BARRACKS", 150, 0, 1040),
        ("UPGRADETOORBITAL_ORBITALCOMMAND", 150, 0, 560),
        ("ZERGBUILD_HATCHERY", 275, 0, 1600),
        ("LARVATRAIN_ZERGLING", 50, 0, 384),
        ("MORPHTOBANELING_BANELING", 25, 25, 319),
        ("MORPH_OVERLORDTRANSPORT", 25, 25, 335),
        ("RESEARCH_WARPGATE", 50, 50, 2240),
    ],
)
def test_costs_and_durations(name, minerals, vespene, loops):
    row = get_ability_row(name)
    assert (row["minerals"], row["vespene"], row["duration"]) == (minerals, vespene, loops)


def test_record_uses_game_loops():
    scv, weapon = get_type_row("SCV"), get_weapon_row("Roach")
    assert (scv["stats"][records.SPEED], scv["acceleration"]) == (2.8125 / 16, 2.5 / 256)
    assert get_type_row("SiegeTankSieged")["turn_rate"] == pytest.approx(math.pi / 4)
    assert (weapon["period"], weapon["missile_speed"], weapon["scan_range"]) == (32, 18.75 / 16, 5)
    boost = (TABLES.upgrade_by_name["zerglingmovementspeed"], records.SPEED, 1.746 / 16, 1)
    assert boost in get_type_row("Zergling")["modifiers"].tolist()


def test_observed_ids():
    for api_id in mineral_ids - {UnitTypeId.MINERALFIELD450.value}:
        assert (
            DATA["unit_types"][TABLES.unit_type_by_api_id[api_id]]["observed_id"] == unit_types.MINERAL_FIELD
        )
    for api_id in geyser_ids:
        assert DATA["unit_types"][TABLES.unit_type_by_api_id[api_id]]["observed_id"] == unit_types.GEYSER
    for name in ("MineralField450", "OrbitalCommandFlying", "BarracksFlying", "ZerglingBurrowed", "Stalker"):
        assert get_type_row(name)["observed_id"] == unit_types.OTHER
    assert get_type_row("OrbitalCommand")["observed_id"] == unit_types.COMMAND_CENTER
    assert get_type_row("MineralShard")["observed_id"] == unit_types.SHARD
    assert get_ability_row("BARRACKSTRAIN_MARINE")["observed_id"] == ability_types.TRAIN_MARINE
    assert get_ability_row("BARRACKSTRAIN_REAPER")["observed_id"] == ability_types.UNKNOWN


def test_python_sc2_reads_the_response():
    game_data = GameData(build_response_data(TABLES))
    for name, ability in TABLES.abilities.items():
        if ability["api_id"]:
            assert game_data.abilities[ability["api_id"]].id.value in game_data.abilities
        if ability["category"] in ("TRAIN", "BUILD_ADD_ON"):
            cost = game_data.calculate_ability_cost(AbilityId[name])
            assert cost == Cost(ability["minerals"], ability.get("vespene", 0)), name
    assert all(upgrade.research_ability for upgrade in game_data.upgrades.values())
    assert game_data.units[UnitTypeId.HIVE.value].morph_cost == Cost(200, 150)
    assert game_data.units[UnitTypeId.BARRACKS.value].footprint_radius == 1.5
    assert not game_data.units[UnitTypeId.BANELING.value]._proto.weapons


def test_overrides_change_only_the_named_values():
    weapon_changes = {"damage": 20, "Bonus": {"light": 15}, "period": 1, "splash": [[1, 1], [2, 0.5]]}
    tables = load_tables({"baneling": {"HEALTH": 35, "shields": 5, "speed": 4, "weapons": [weapon_changes]}})
    row, weapon = get_type_row("Baneling", tables), get_weapon_row("Baneling", tables=tables)
    assert (row["stats"][records.MAX_HEALTH], row["stats"][records.SPEED]) == (35, 0.25)
    assert row["flags"] == get_type_row("Baneling")["flags"] | flags.HAS_SHIELDS
    assert (weapon["damage"], weapon["bonus"], weapon["bonus_flags"]) == (20, 15, flags.LIGHT)
    assert (weapon["period"], weapon["structure_damage"]) == (16, 80)
    assert (weapon["splash_shape"], weapon["splash_radii"].tolist()) == (records.AROUND_ATTACKER, [1, 2, 0])
    assert tables.unit_type_by_name == TABLES.unit_type_by_name
    assert get_type_row("BanelingBurrowed", tables) == get_type_row("BanelingBurrowed")
    assert load_tables().units["Baneling"]["weapons"][0]["damage"] == 16


def test_overrides_add_and_remove_weapons_and_spells():
    new_weapon = {"targets": "air", "range": 7, "period": 1, "damage": 3}
    tables = load_tables(
        {
            "Roach": {"weapons": [{}, new_weapon]},
            "Thor": {"weapons": [{"damage": 1}]},
            "Marine": {"weapons": []},
            "Cyclone": {"abilities": []},
        }
    )
    assert [get_type_row(name, tables)["weapon_count"] for name in ("Roach", "Thor", "Marine")] == [2, 2, 0]
    assert get_weapon_row("Roach", 1, tables)["filter"]["any_of"] == flags.AIR
    cyclone = get_type_row("Cyclone", tables)
    assert cyclone["autocast_count"] == 0 and cyclone["attack_ability"]


def test_kept_spell_keeps_its_upgraded_row():
    tables = load_tables({"Cyclone": {"abilities": ["lockon_lockon"]}})
    assert get_type_row("Cyclone", tables)["autocast_count"] == 2


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"Marin": {}}, "unknown unit type 'Marin'; did you mean Marine?"),
        ({"Marine": {}, "marine": {}}, "units.Marine is given twice"),
        ({"Marine": 3}, "units.Marine must be a table"),
        ({"Marine": {"life": 3}}, "unknown units.Marine key 'life'"),
        ({"Marine": {"health": 0}}, "units.Marine.health must be a number above 0"),
        ({"Marine": {"armor": True}}, "units.Marine.armor must be a number"),
        ({"Marine": {"speed": math.nan}}, "units.Marine.speed must be a number"),
        ({"Barracks": {"speed": 1}}, "units.Barracks.speed must be 0"),
        ({"Marine": {"attributes": ["Structure"]}}, "units.Marine.attributes cannot add"),
        ({"Marine": {"abilities": ["Blink"]}}, "unknown units.Marine.abilities value 'Blink'"),
        ({"Marine": {"weapons": {"range": 1}}}, "units.Marine.weapons must be a list"),
        ({"Marine": {"weapons": [{"attack_count": 1.5}]}}, "weapons[0].attack_count must be an integer"),
        ({"Marine": {"weapons": [{"bonus": {"Light": 1, "Armored": 1}}]}}, "bonus can name one attribute"),
        ({"Marine": {"weapons": [{"splash": [[2, 1], [1, 1]]}]}}, "splash must have ascending radii"),
        ({"Marine": {"weapons": [{"splash": [1]}]}}, "splash must be a list of [radius, fraction] pairs"),
        ({"Medivac": {"weapons": [{"damage": 1}]}}, "needs targets, range, period"),
    ],
)
def test_invalid_override_names_the_key(overrides, message):
    with pytest.raises(HbotError, match=re.escape(message)) as error:
        load_tables(overrides)
    assert "\n" not in str(error.value)


def test_restrict_products():
    record = TABLES.record.copy()
    restrict_products(TABLES, record, ["marine", "SupplyDepot"])
    rows = {name: record[0]["unit_types"][unit_type] for name, unit_type in TABLES.unit_type_by_name.items()}
    used_abilities = [TABLES.abilities[name] for row in rows.values() for name in get_ability_names(row)]
    paid_abilities = [
        ability for ability in used_abilities if ability.get("minerals") or ability.get("vespene")
    ]
    assert {ability.get("product") for ability in paid_abilities} == {None, "Marine", "SupplyDepot"}
    assert "MORPH_SUPPLYDEPOT_LOWER" in get_ability_names(rows["SupplyDepot"])
    assert not any(ability["category"] == "RESEARCH" for ability in used_abilities)
    assert (get_type_row("Gateway")["autocast_count"], rows["Gateway"]["autocast_count"]) == (1, 0)
    assert rows["SCV"]["gather_ability"] == TABLES.ability_by_name["HARVEST_GATHER_SCV"]


def test_documentation_matches_the_tables():
    unsupported = {name for name, ability in TABLES.abilities.items() if ability["category"] == "UNSUPPORTED"}
    assert get_documented_names("Unsupported abilities") == unsupported
    tables = (TABLES.units, TABLES.abilities, TABLES.upgrades)
    approximate = {name for table in tables for name, entry in table.items() if entry.get("is_approximate")}
    assert get_documented_names("Approximations") == approximate
    assert get_documented_names("Overrides") >= {*UNIT_KEYS, *WEAPON_KEYS}
