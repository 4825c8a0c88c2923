"""The files of the bundled scripted options."""

import re
from pathlib import Path

from hbot import file_io
from hbot.errors import HbotError

SCRIPTED_OPTION_FILES = {
    "AssignSCV": "assign_scv.py",
    "BuildSCV": "build_scv.py",
    "BuildSupply": "build_supply.py",
    "BuildBarracks": "build_barracks.py",
    "ExpandArmy": "expand_army.py",
    "Expand": "expand.py",
    "BuildRefinery": "build_refinery.py",
    "GatherGas": "gather_gas.py",
    "MoveToBeacon": "move_to_beacon.py",
    "CollectMineralShards": "collect_mineral_shards.py",
    "DefeatRoaches": "defeat_roaches.py",
    "DefeatZerglingsAndBanelings": "defeat_zerglings_and_banelings.py",
    "FindAndDefeatZerglings": "find_and_defeat_zerglings.py",
}


def get_scripted_option_path(name: str) -> Path:
    if name not in SCRIPTED_OPTION_FILES:
        raise HbotError(f"no scripted option {name} is bundled; supply yours, as in {name}=FILE")
    return file_io.get_bundled_directory("options") / SCRIPTED_OPTION_FILES[name]


def get_macro_option_path(family: str) -> Path:
    file_name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", family).lower()
    return file_io.get_bundled_directory("options") / "macro" / f"{file_name}.py"
