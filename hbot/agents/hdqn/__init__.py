"""hDQN on StarCraft: a state machine supplies subgoals and their masks to one Q-network."""
