// Shots, spells and deaths.

const SHOT_LOOPS = { flight: 4, total: 9 }; // A shot is detected after it is fired, so its tracer starts early.
const DEATH_LOOPS = { explosion: 14, total: 90 };
const MAX_MELEE_GAP = 1; // Between the units' edges, in cells.
const MIN_SPELL_ENERGY = 20; // Healing and cloaking spend less in one frame.
const MIN_LABELED_EFFECT_RADIUS = 16; // In pixels.
const SHOT_COLORS = ["#fff3a8", "#d8f1ff", "#ffe08a"]; // By owner.
const HEALING_ORDERS = /Heal|Repair|Recharge/;
const MAX_HEALING_DISTANCE = 7;
const EFFECT_COLORS = [
  [/Storm|Guardian|Scan/, "#8dd8ff"],
  [/Bile|Blinding|Lurker/, "#b6f05a"],
  [/Nuke|Liberator|Thermal/, "#ffa14a"],
];

/** Draws one animation frame. `findUnit` maps an id to a present or dead unit. */
class CombatLayer {
  constructor(context, camera, fog, replay, loop, findUnit) {
    Object.assign(this, { context, camera, fog, replay, loop, findUnit });
  }

  traceCircle({ x, y }, radius) {
    this.context.beginPath();
    this.context.arc(this.camera.toX(x), this.camera.toY(y), radius, 0, 2 * Math.PI);
  }

  /** `start` and `end` are fractions of the way from `source` to `target`. */
  drawLine(source, target, lineWidth, start = 0, end = 1) {
    const { context, camera } = this;
    context.lineWidth = lineWidth;
    context.beginPath();
    for (const fraction of [start, end]) {
      context.lineTo(
        camera.toX(source.x + (target.x - source.x) * fraction),
        camera.toY(source.y + (target.y - source.y) * fraction),
      );
    }
    context.stroke();
  }

  drawEffects(effects) {
    const { context, camera } = this;
    for (const effect of effects) {
      const [color, radius] = [findColor(EFFECT_COLORS, effect.name), Math.max(effect.radius * camera.cellSize, 2)];
      Object.assign(context, {
        fillStyle: `${color}${effect.radius > 4 ? "14" : "40"}`,
        strokeStyle: color,
        lineWidth: 1.5,
      });
      this.traceCircle(effect, radius);
      context.fill();
      context.stroke();
      if (radius < MIN_LABELED_EFFECT_RADIUS) continue;
      drawLabel(
        context,
        effect.name.replace(/Persistent|CP$/, ""),
        camera.toX(effect.x),
        camera.toY(effect.y) - radius - 7,
        10,
        color,
      );
    }
  }

  /** A unit that spends energy before the next frame has an expanding ring, and a healer a beam to its target. */
  drawCasts(units) {
    const { context, camera, replay } = this;
    for (const unit of units) {
      if (!this.fog.isVisible(unit)) continue;
      if (unit.energyChange <= -MIN_SPELL_ENERGY) {
        Object.assign(context, {
          strokeStyle: ENERGY_COLOR,
          lineWidth: 2.5,
          globalAlpha: 1 - 0.7 * replay.frameFraction,
        });
        this.traceCircle(unit, (unit.style.width / 2 + 0.4 + replay.frameFraction) * camera.cellSize);
        context.stroke();
      }
      const target = unit.targetId && HEALING_ORDERS.test(unit.orderName) && this.findUnit(unit.targetId);
      if (target && getDistance(unit, target) <= MAX_HEALING_DISTANCE) {
        Object.assign(context, { strokeStyle: HEALTH_COLORS.at(-1), globalAlpha: 0.7 });
        this.drawLine(unit, target, 2);
      }
    }
    context.globalAlpha = 1;
  }

  /** A ranged shot is a tracer along a faint line, which is dashed if the shot is inferred. It ends in a flash. */
  drawShots() {
    const { context, camera, replay, loop } = this;
    const { flight, total } = SHOT_LOOPS;
    for (const shot of replay.getEvents("shots", loop + flight - total, loop + flight)) {
      const [attacker, target] = [this.findUnit(shot.id), this.findUnit(shot.targetId)];
      if (!attacker || !target || !this.fog.isKnown(target) || !camera.isInView(target, 15)) continue;
      const [age, color] = [loop + flight - shot.loop, SHOT_COLORS[attacker.owner]];
      const lineWidth = clamp((attacker.style.width * camera.cellSize) / 9, 1, 4);
      const isRanged = getDistance(attacker, target) - (attacker.style.width + target.style.width) / 2 > MAX_MELEE_GAP;
      Object.assign(context, { strokeStyle: color, fillStyle: color, globalAlpha: 0.45 * (1 - age / total) + 0.1 });
      if (isRanged && this.fog.isKnown(attacker)) {
        context.setLineDash(replay.isObserved(attacker.owner) ? [] : [3, 3]);
        this.drawLine(attacker, target, 1);
        context.setLineDash([]);
        context.globalAlpha = 1;
        if (age <= flight) this.drawLine(attacker, target, lineWidth, Math.max(age / flight - 0.25, 0), age / flight);
      }
      if (age < flight) continue;
      context.globalAlpha = 0.9 * (1 - (age - flight) / (total - flight));
      this.traceCircle(target, 1 + 1.3 * lineWidth);
      context.fill();
    }
    context.globalAlpha = 1;
  }

  /** Call `draw` with each recently dead unit and the loops since its death. */
  forEachDeath(duration, draw) {
    for (const death of this.replay.getEvents("deaths", this.loop - duration, this.loop)) {
      const unit = this.findUnit(death.id);
      if (unit?.owner && this.fog.isVisible(unit) && this.camera.isInView(unit, 8)) draw(unit, this.loop - death.loop);
    }
    this.context.globalAlpha = 1;
  }

  /** A fading cross in the owner's color marks where a unit died. */
  drawRemains() {
    const { context, camera } = this;
    this.forEachDeath(DEATH_LOOPS.total, (unit, age) => {
      const size = Math.max(0.35 * unit.style.width, 2 / camera.cellSize);
      Object.assign(context, { strokeStyle: unit.color, globalAlpha: 0.9 * (1 - age / DEATH_LOOPS.total) });
      for (const dy of [size, -size])
        this.drawLine({ x: unit.x - size, y: unit.y - dy }, { x: unit.x + size, y: unit.y + dy }, 2);
    });
  }

  drawExplosions() {
    const { context, camera } = this;
    this.forEachDeath(DEATH_LOOPS.explosion, (unit, age) => {
      const [fraction, isBaneling] = [age / DEATH_LOOPS.explosion, unit.style.name === "Baneling"];
      const maxRadius = Math.max((isBaneling ? 2.2 : unit.style.width / 2 + 0.7) * camera.cellSize, 6);
      const color = isBaneling ? GLYPH_COLORS.green : "#ffb35c";
      Object.assign(context, {
        fillStyle: `${color}70`,
        strokeStyle: unit.color,
        lineWidth: 2,
        globalAlpha: 1 - fraction,
      });
      this.traceCircle(unit, maxRadius * (0.5 + 0.5 * Math.sqrt(fraction)));
      context.fill();
      context.stroke();
    });
  }
}
