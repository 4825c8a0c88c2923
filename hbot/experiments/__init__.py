"""The agents and training for the stochastic MDP and Montezuma's Revenge."""
