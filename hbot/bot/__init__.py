"""The python-sc2 plug-in and its framework adapters."""
