"""Bit flags of unit types and buffs. A unit has the union of its type's and its buffs'."""

# The API's attributes.
LIGHT = 1 << 0
ARMORED = 1 << 1
BIOLOGICAL = 1 << 2
MECHANICAL = 1 << 3
PSIONIC = 1 << 4
MASSIVE = 1 << 5
STRUCTURE = 1 << 6
HEROIC = 1 << 7

# The planes in which weapons can hit it. A colossus is in both.
GROUND = 1 << 8
AIR = 1 << 9

# Movement. A structure without FLYING and with a speed of 0 occupies its footprint.
FLYING = 1 << 10
JUMPS_CLIFFS = 1 << 11
NO_COLLISION = 1 << 12
PATHABLE_FOOTPRINT = 1 << 13  # Lowered depots, creep tumors and ramp plates.

# Economy.
WORKER = 1 << 14  # Also a MULE.
TOWNHALL = 1 << 15  # Accepts cargo, and must keep its distance from resources.
MINERAL_FIELD = 1 << 16
GEYSER = 1 << 17
GAS_STRUCTURE = 1 << 18
SHARES_MINERAL_FIELD = 1 << 19  # Harvests without blocking other workers.
LARVA = 1 << 20
TECH_LAB = 1 << 21
REACTOR = 1 << 22
PRODUCES_LARVAE = 1 << 23
ACCELERATES_WARP_IN = 1 << 24  # A nexus or a warp gate for a pylon near it, or a warp prism for itself.

# Placement.
NEEDS_POWER = 1 << 25
NEEDS_CREEP = 1 << 26
TOLERATES_CREEP = 1 << 27

# Visibility.
CLOAKED = 1 << 28
BURROWED = 1 << 29
REVEALED = 1 << 30  # Visible and detected to the enemy.
WATCHTOWER = 1 << 31

# Status.
INVULNERABLE = 1 << 32
STUNNED = 1 << 33  # Cannot move, attack or cast.
DISARMED = 1 << 34  # Cannot attack.
BLINDED = 1 << 35  # Has melee range.
LIFTED = 1 << 36  # Is hit as AIR instead of GROUND.
WEAPON_ENABLED = 1 << 37  # For a weapon with `needs_enabling`.
NEEDS_ENERGY = 1 << 38  # A buff that ends at 0 energy.
MIND_CONTROLLED = 1 << 39  # Belongs to the buff's caster while the buff lasts.
BURNS_DOWN = 1 << 40  # Loses health under a third of its maximum.
PREVENTS_DEFEAT = 1 << 41
HAS_ENERGY = 1 << 42
HAS_SHIELDS = 1 << 43
PASSENGERS_ATTACK = 1 << 44  # A bunker.
ACCEPTS_SUPPLY_DROP = 1 << 45
ADD_ON = TECH_LAB | REACTOR
RESOURCE = MINERAL_FIELD | GEYSER
