"""`GameData`: the units, weapons, abilities, effects, buffs and upgrades of version 5.0.14."""
