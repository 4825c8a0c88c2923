"""The 1v1 agent: army options and a controller over the macro, and the scripted opponents."""
