"""Training runs: the run manager, the stage pipeline and learning curves."""
