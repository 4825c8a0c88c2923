// Units and structures, with their orders, buffs and bars.

const MIN_SPRITE_SIZE = 7; // In pixels, as is the next.
const MIN_DETAIL_CELL_SIZE = 7;
const [SHIELD_COLOR, ENERGY_COLOR] = ["#8fd8ff", "#c9a0ff"];
const HEALTH_COLORS = ["#ff7a45", "#ffd84a", "#5ee67a"]; // By third.
// The first pattern that matches an order's name gives its line.
const ORDER_STYLES = [
  { pattern: /Gather|Return/, color: "#ffd16640", dashes: [], hasMarker: false },
  { pattern: /Attack/, color: "#ff8a3dd0", dashes: [], hasMarker: true },
  { pattern: /Move|Patrol/, color: "#7dffb0a0", dashes: [4, 4], hasMarker: true },
  { pattern: /(?:)/, color: "#ffffffd0", dashes: [], hasMarker: true },
];
const HIDDEN_BUFFS = /^Carry|Delay|Cooldown|TakenDamage/;
const BUFF_COLORS = [
  [/Stim|Charging|Boost|Frenzy/, "#ffb14a"],
  [/Fungal|Larva|Transfusion/, "#9dff3c"],
  [/Shield|Barrier|Chrono/, "#8dfcff"],
];

const findColor = (colorsByPattern, name) =>
  colorsByPattern.find(([pattern]) => pattern.test(name))?.[1] ?? ENERGY_COLOR;
const isDamaged = (unit) =>
  unit.buildProgress >= 100 && (unit.health < unit.maxHealth || unit.shields < unit.maxShields);
const getLayer = (unit) => 4 * (unit.flags & FLYING) + 2 * unit.style.is_round + !unit.isNeutral;

/** What the selected fog lets the viewer see. `playerId` is 0 for no fog. */
class Fog {
  constructor(replay, playerId) {
    Object.assign(this, { replay, playerId });
  }

  isKnown(unit) {
    return !this.playerId || unit.flags & KNOWN_TO[this.playerId];
  }

  isVisible(unit) {
    return !this.playerId || unit.flags & VISIBLE_TO[this.playerId];
  }

  /** Only a unit's owner observes its orders. */
  hasOrders(unit) {
    return this.playerId ? unit.owner === this.playerId : this.replay.isObserved(unit.owner);
  }

  isIdleWorker(unit) {
    return unit.style.category === "worker" && !unit.orderCount && this.hasOrders(unit);
  }

  isInSight({ x, y }) {
    const { visibility, visibilitySize, mapSize } = this.replay.state;
    const [column, row] = [x, mapSize[1] - y].map((cells) => Math.floor(cells / VISIBILITY_CELL_SIZE));
    return !this.playerId || visibility[this.playerId - 1][row * visibilitySize[0] + column];
  }
}

/** Draws one animation frame. */
class UnitLayer {
  constructor(context, camera, fog) {
    Object.assign(this, { context, camera, fog, hasDetails: camera.cellSize >= MIN_DETAIL_CELL_SIZE });
  }

  /** A unit that is cloaked, burrowed, hallucinated or only remembered is translucent. */
  drawUnit(unit) {
    const { context, camera } = this;
    const [x, y] = [camera.toX(unit.x), camera.toY(unit.y)];
    const scale = camera.cellSize * (unit.style.is_round ? GLYPH_SCALE : 1);
    const minSize = unit.style.is_round && unit.style.width > 0.5 ? MIN_SPRITE_SIZE : 2;
    const [width, height] = [Math.max(unit.style.width * scale, minSize), Math.max(unit.style.height * scale, minSize)];
    const isTranslucent = unit.flags & (CLOAKED | BURROWED | HALLUCINATION) || !this.fog.isVisible(unit);
    const heading = unit.style.is_round && !unit.isNeutral ? unit.heading : 0;
    context.globalAlpha = isTranslucent || unit.buildProgress < 100 ? 0.5 : 1;
    if (unit.flags & FLYING && this.hasDetails) {
      const offset = 0.5 * camera.cellSize;
      this.drawSprite(getSprite(unit, width, height, true), x + offset, y + offset, width, height, heading);
    }
    this.drawSprite(getSprite(unit, width, height), x, y, width, height, heading);
    context.globalAlpha = 1;
    if (!unit.style.is_round) this.drawProduction(unit, x, y, width, height);
    if (!this.hasDetails || !this.fog.isVisible(unit)) return;
    const buffName = unit.buffNames.find((name) => !HIDDEN_BUFFS.test(name));
    if (buffName) this.drawRing(unit, `${findColor(BUFF_COLORS, buffName)}a0`, 1);
    else if (this.fog.isIdleWorker(unit)) this.drawRing(unit, unit.color, 1, [2, 2]);
  }

  drawSprite(sprite, x, y, width, height, heading) {
    const [cosine, sine] = [Math.cos(heading) * devicePixelRatio, Math.sin(heading) * devicePixelRatio];
    this.context.setTransform(cosine, sine, -sine, cosine, x * devicePixelRatio, y * devicePixelRatio);
    this.context.drawImage(sprite, -width / 2, -height / 2, width, height);
    this.context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  }

  drawRing(unit, strokeStyle, lineWidth, dashes = []) {
    const { context, camera } = this;
    Object.assign(context, { strokeStyle, lineWidth }).setLineDash(dashes);
    context.beginPath();
    context.arc(
      camera.toX(unit.x),
      camera.toY(unit.y),
      0.6 * unit.style.width * camera.cellSize + lineWidth + 1,
      0,
      2 * Math.PI,
    );
    context.stroke();
    context.setLineDash([]);
  }

  /** A structure shows its build progress, or a marker for each queued order. */
  drawProduction(unit, x, y, width, height) {
    const { context } = this;
    if (unit.buildProgress < 100) {
      this.drawBar(
        x - 0.35 * width,
        y - 0.42 * height,
        0.7 * width,
        clamp(height / 12, 1, 4),
        unit.buildProgress / 100,
        "#fff",
      );
    } else if (this.hasDetails && this.fog.hasOrders(unit)) {
      const [markerCount, spacing] = [clamp(unit.orderCount, 0, 8), clamp(width / 10, 3, 7)];
      context.fillStyle = "#fff";
      for (let index = 0; index < markerCount; index++) {
        context.fillRect(
          x + (index - markerCount / 2 + 0.15) * spacing,
          y - 0.44 * height,
          0.7 * spacing,
          0.7 * spacing,
        );
      }
    }
  }

  drawBar(x, y, width, height, fraction, color) {
    this.context.fillStyle = OUTLINE_COLOR;
    this.context.fillRect(x, y, width, height);
    this.context.fillStyle = color;
    this.context.fillRect(x, y, width * clamp(fraction, 0, 1), height);
  }

  /** From the top: shields, health and energy. They end at the unit's own lower edge, so they cover no neighbor. */
  drawBars(unit) {
    const { camera } = this;
    const hasHealthBars = isDamaged(unit);
    if (!(hasHealthBars || unit.maxEnergy) || !this.fog.isVisible(unit) || (unit.style.is_round && !this.hasDetails))
      return;
    const bars = [
      [ENERGY_COLOR, unit.energy, unit.maxEnergy],
      [
        HEALTH_COLORS[clamp(Math.floor((3 * unit.health) / unit.maxHealth), 0, 2)],
        unit.health,
        hasHealthBars && unit.maxHealth,
      ],
      [SHIELD_COLOR, unit.shields, hasHealthBars && unit.maxShields],
    ].filter(([, , maximum]) => maximum > 0);
    const [width, height] = [
      unit.style.width * camera.cellSize * (unit.style.is_round ? 1 : 0.7),
      clamp(Math.round(camera.cellSize / 9), 1, 4),
    ];
    const [x, y] = [camera.toX(unit.x) - width / 2, Math.round(camera.toY(unit.y - unit.style.height / 2))];
    bars.forEach(([color, value, maximum], index) =>
      this.drawBar(x, y - (index + 1) * height, width, height, value / maximum, color),
    );
  }

  drawOrder(unit, target) {
    const { context, camera } = this;
    const { color, dashes, hasMarker } = ORDER_STYLES.find(({ pattern }) => pattern.test(unit.orderName));
    const [x, y] = [camera.toX(target.x), camera.toY(target.y)];
    Object.assign(context, { strokeStyle: color, lineWidth: 1 }).setLineDash(dashes);
    context.beginPath();
    context.moveTo(camera.toX(unit.x), camera.toY(unit.y));
    context.lineTo(x, y);
    context.stroke();
    context.setLineDash([]);
    if (hasMarker) context.strokeRect(x - 2.5, y - 2.5, 5, 5);
  }
}
