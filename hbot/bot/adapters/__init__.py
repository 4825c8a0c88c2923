"""Adapters from the plug-in to the interfaces of bot frameworks."""
