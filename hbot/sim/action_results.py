"""The protocol's `ActionResult` values, as integers that compiled code can return."""

from s2clientprotocol import error_pb2

UNSUPPORTED = -1  # Not the protocol's: the real game would accept the action, and the simulator cannot.
SUCCESS = int(error_pb2.Success)
NOT_SUPPORTED = int(error_pb2.NotSupported)
ERROR = int(error_pb2.Error)
QUEUE_IS_FULL = int(error_pb2.QueueIsFull)
COOLDOWN = int(error_pb2.Cooldown)
NOT_ENOUGH_MINERALS = int(error_pb2.NotEnoughMinerals)
NOT_ENOUGH_VESPENE = int(error_pb2.NotEnoughVespene)
NOT_ENOUGH_FOOD = int(error_pb2.NotEnoughFood)
NOT_ENOUGH_ENERGY = int(error_pb2.NotEnoughEnergy)
NOT_ENOUGH_HEALTH = int(error_pb2.NotEnoughLife)
NOT_UNLOCKED = int(error_pb2.BuildTechRequirementsNotMet)
NOT_OWNED = int(error_pb2.YouCantControlThatUnit)
INVALID_TARGET = int(error_pb2.CantTargetThatUnit)
MUST_TARGET_RESOURCES = int(error_pb2.MustTargetResources)
OUT_OF_RANGE = int(error_pb2.TargetIsOutOfRange)
NO_VISION = int(error_pb2.CantSeeBuildLocation)
INVALID_PLACEMENT = int(error_pb2.CantBuildLocationInvalid)
NO_CREEP = int(error_pb2.CantBuildTooFarFromCreepSource)
NO_POWER = int(error_pb2.CantBuildTooFarFromBuildPowerSource)
TOO_CLOSE_TO_RESOURCES = int(error_pb2.CantBuildTooCloseToResources)
UNREACHABLE = int(error_pb2.CouldntReachTarget)
