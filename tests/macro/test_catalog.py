import pytest
from sc2.dicts.unit_train_build_abilities import TRAIN_INFO
from sc2.ids.unit_typeid import UnitTypeId

from hbot.game.duel import RACES
from hbot.macro.catalog import BUILD, TRAIN, get_catalog


@pytest.mark.parametrize("race", RACES)
def test_options_use_the_abilities_that_python_sc2_lists(race):
    catalog = get_catalog(race)
    options = [option for option in catalog.options if option.family in (TRAIN, BUILD)]
    assert len(options) > 20
    for option in options:
        product = UnitTypeId(catalog.type_data["api_id"][option.product])
        for actor, ability in option.abilities:
            expected = TRAIN_INFO[UnitTypeId(catalog.type_data["api_id"][actor])][product]["ability"]
            assert catalog.ability_data["api_id"][ability] == expected.value, option.name


@pytest.mark.parametrize(
    ("race", "name", "expected"),
    [
        ("Terran", "TrainThor", {"BuildFactory", "BuildArmory", "BuildFactoryTechLab"}),
        ("Zerg", "MorphBroodLord", {"TrainCorruptor", "MorphGreaterSpire"}),
        ("Zerg", "TrainDrone", set()),
        (
            "Protoss",
            "ResearchProtossGroundWeaponsLevel2",
            {"BuildForge", "BuildTwilightCouncil", "ResearchProtossGroundWeaponsLevel1"},
        ),
    ],
)
def test_prerequisites(race, name, expected):
    catalog = get_catalog(race)
    assert {
        catalog.names[option] for option in catalog.prerequisites[catalog.index_by_name[name]] if option
    } == expected
