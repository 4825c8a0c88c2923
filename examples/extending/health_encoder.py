"""An encoder that adds two features to the map's default ones."""

import hbot


class HealthEncoder(hbot.Encoder):
    def encode(self, obs):
        marines = obs.get_units("Marine")  # [games, units], padded with rows of zeros
        is_wounded = (marines["health"] > 0) & (marines["health"] < 20)
        return super().encode(obs) | {
            "wounded_marines": is_wounded.sum(axis=1) / 5,
            "is_final_phase": obs.loops_left < 160,
        }
