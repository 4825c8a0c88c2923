"""Definitions shared by the simulator and the bot: unit data, observations, actions, rules and maps."""
