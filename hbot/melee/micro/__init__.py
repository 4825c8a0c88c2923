"""Per-unit control in a fight, shared by every army option."""
