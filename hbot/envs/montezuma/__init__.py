"""Montezuma's Revenge in the Arcade Learning Environment."""
