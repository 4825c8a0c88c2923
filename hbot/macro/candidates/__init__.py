"""The commands with which an option could be carried out now, for its policy to choose among."""

from collections.abc import Callable

from hbot.macro import catalog as families
from hbot.macro.candidates.base import CANDIDATE_FEATURES, MAX_CANDIDATES, Candidate
from hbot.macro.candidates.purchases import PurchaseLister
from hbot.macro.candidates.unit_orders import UnitOrderLister

__all__ = ["CANDIDATE_FEATURES", "MAX_CANDIDATES", "Candidate", "CandidateLister"]


class CandidateLister(PurchaseLister, UnitOrderLister):
    def list_candidates(self, option: int) -> list[Candidate]:
        family = self._catalog.options[option].family
        return _LISTERS[family](self, option)[:MAX_CANDIDATES]


_LISTERS: dict[str, Callable[[CandidateLister, int], list[Candidate]]] = {
    **dict.fromkeys((families.TRAIN, families.MORPH, families.RESEARCH), CandidateLister.list_productions),
    **dict.fromkeys((families.CALL_MULE, families.CHRONO_BOOST, families.INJECT), CandidateLister.list_casts),
    **dict.fromkeys((families.LOWER_DEPOT, families.RAISE_DEPOT), CandidateLister.list_depot_toggles),
    families.BUILD: CandidateLister.list_placements,
    families.EXPAND: CandidateLister.list_expansions,
    families.GAS: CandidateLister.list_gas_placements,
    families.ADD_ON: CandidateLister.list_add_ons,
    families.ASSIGN_MINERALS: CandidateLister.list_mineral_assignments,
    families.ASSIGN_GAS: CandidateLister.list_gas_assignments,
    families.LEAVE_GAS: CandidateLister.list_gas_departures,
    families.RESUME: CandidateLister.list_resumptions,
    families.SPREAD_CREEP: CandidateLister.list_tumor_placements,
}
