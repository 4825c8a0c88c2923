// The text about a unit: the tooltip under the mouse, and the details of the selected unit.

const STATE_FLAGS = { Flying: FLYING, Cloaked: CLOAKED, Burrowed: BURROWED, Hallucination: HALLUCINATION };

function describeHeading(replay, unit) {
  return [
    `${unit.style.name} at ${unit.x.toFixed(1)}, ${unit.y.toFixed(1)}`,
    replay.isDuel && replay.ownerNames[unit.owner],
  ];
}

const joinLines = (lines) => lines.filter(Boolean).join("\n");

function describeUnit(replay, fog, unit) {
  const heading = describeHeading(replay, unit);
  if (!fog.isVisible(unit)) return joinLines([...heading, unit.style.is_round ? "Undetected" : "Not in sight"]);
  const queueSuffix = unit.orderCount > 1 ? `, and ${unit.orderCount - 1} more queued` : "";
  return joinLines([
    ...heading,
    unit.buildProgress < 100 && `${unit.buildProgress}% built`,
    unit.flags & HEALTH_IS_PERCENT
      ? unit.health < 100 && `${unit.health}% health`
      : unit.maxHealth > 0 && !unit.resourceAmount && `${unit.health}/${unit.maxHealth} health`,
    unit.maxShields > 0 && `${unit.shields}/${unit.maxShields} shields`,
    unit.maxEnergy > 0 && `${unit.energy}/${unit.maxEnergy} energy`,
    unit.resourceAmount > 0 && `${unit.resourceAmount} ${unit.style.category === "minerals" ? "minerals" : "gas"} left`,
    [...Object.keys(STATE_FLAGS).filter((name) => unit.flags & STATE_FLAGS[name]), ...unit.buffNames].join(", "),
    fog.hasOrders(unit) && unit.orderName && unit.orderName + queueSuffix,
    fog.isIdleWorker(unit) && "Idle",
  ]);
}

/** For a selected unit that is not on the map at `loop`. `lastKnownUnit` is undefined before it is created. */
function describeAbsentUnit(replay, fog, id, lastKnownUnit, loop) {
  if (!lastKnownUnit) return "The selected unit does not exist yet.";
  const death = replay.events.deaths.find((event) => event.id === id && event.loop <= loop);
  if (!death || !fog.isKnown(lastKnownUnit)) return `${lastKnownUnit.style.name}\nNot in sight`;
  const shots = replay.getEvents("shots", death.loop - replay.loopsPerSecond, death.loop);
  const attacker = replay.getLastKnownUnit(shots.findLast((shot) => shot.targetId === id)?.id);
  return joinLines([
    ...describeHeading(replay, lastKnownUnit),
    `Destroyed at ${replay.formatTime(death.loop)}`,
    attacker && `Last attacker: ${attacker.style.name}`,
  ]);
}

/** Return the unit of `units` that is nearest to `point` and within `tolerance` of it, mobile units first. */
function findUnitAt(units, point, tolerance) {
  const isHit = (offset, size) => Math.abs(offset) <= Math.max(size / 2, tolerance);
  return units
    .filter(({ x, y, style }) => isHit(x - point.x, style.width) && isHit(y - point.y, style.height))
    .sort(
      (a, b) =>
        b.style.is_round - a.style.is_round || getDistance(a, point) - getDistance(b, point) || b.owner - a.owner,
    )[0];
}
