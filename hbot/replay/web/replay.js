// The replay's data, and queries by game loop.

const KEYFRAME_INTERVAL = 64;
const BATTLE_LEAD_SECONDS = 4; // A battle is shown from this long before its first death.
const MAX_INTERPOLATED_CELLS = 7.5; // A longer move in one frame is a teleport.
const TURN_RATE = 3; // A turn takes the inverse of this fraction of a frame.
// The bits of a unit's `flags`. The last two are indexed by player id.
const [FLYING, CLOAKED, BURROWED, HALLUCINATION, HEALTH_IS_PERCENT] = [1, 2, 4, 8, 16];
const [VISIBLE_TO, KNOWN_TO] = [
  [0, 32, 64],
  [0, 128, 256],
];

class Replay {
  static async decodePayload(base64) {
    const text = atob(base64);
    const bytes = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Response(stream).json();
  }

  constructor(payload) {
    Object.assign(this, { payload, frames: payload.frames, playableArea: payload.playable_area });
    this.loopsPerSecond = payload.loops_per_second;
    this.lastLoop = this.frames.at(-1).loop;
    this.isDuel = payload.players.length > 1;
    this.players = this.frames[0].stats.flatMap((row, index) =>
      row ? new PlayerData(payload, index + 1, this.lastLoop) : [],
    );
    this.hasFog = this.frames.some((frame) => frame.visibility);
    this.hasEconomy = this.players.some(({ frameStats }) =>
      frameStats.some((stats) => stats.workers || stats.supply_cap),
    );
    // By owner, as is the next.
    const colorKeys = this.isDuel ? ["neutral", "player 1", "player 2"] : ["neutral", "army", "enemy"];
    this.ownerColors = colorKeys.map((key) => payload.unit_colors[key]);
    this.ownerNames = ["", ...payload.player_names];

    const listEvents = (key) =>
      sortByLoop(
        this.frames.flatMap((frame) => frame[key] ?? []).map(([loop, id, targetId]) => ({ loop, id, targetId })),
      );
    this.events = { shots: listEvents("shots"), deaths: listEvents("deaths") };
    this.battles = payload.battles.map(({ deaths: entries, winner, lost_values: lostValues }, index) => {
      const deaths = entries.map(({ unit_id: id, unit_type: unitType, ...death }) => ({ id, unitType, ...death }));
      const loop = Math.max(Math.round(deaths[0].loop - BATTLE_LEAD_SECONDS * this.loopsPerSecond), 0);
      return { index, deaths, winner, lostValues, loop, endLoop: deaths.at(-1).loop };
    });
    const deaths = sortByLoop(this.battles.flatMap((battle) => battle.deaths));
    this.deathsByOwner = [0, 1, 2].map((owner) => deaths.filter((death) => death.owner === owner));

    this.state = new GameState(payload);
    this.state.applyFrame(this.frames[0]);
    this.keyframes = [this.state.copy()];
    this.appearances = new Map();
  }

  formatTime(loops) {
    const seconds = Math.floor(loops / this.loopsPerSecond + 1e-9); // Sums of 22.4 have rounding error.
    return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  }

  isObserved(owner) {
    return this.players.some(({ id }) => id === owner);
  }

  countDeaths(owner, loop) {
    return findIndexAtLoop(this.deathsByOwner[owner], loop) + 1;
  }

  /** Decode one more keyframe. Return false if there is none left. */
  appendKeyframe() {
    const frameIndex = this.keyframes.length * KEYFRAME_INTERVAL;
    if (frameIndex >= this.frames.length) return false;
    const state = this.keyframes.at(-1).copy();
    while (state.frameIndex < frameIndex) state.applyFrame(this.frames[state.frameIndex + 1]);
    this.keyframes.push(state);
    return true;
  }

  /** Update `state` to the last frame at or before `loop`, starting from a keyframe if that is nearer. */
  seek(loop) {
    const frameIndex = Math.max(findIndexAtLoop(this.frames, loop), 0);
    if (frameIndex === this.state.frameIndex && this.units) return;
    const keyframeIndex = Math.floor(frameIndex / KEYFRAME_INTERVAL);
    while (this.keyframes.length <= keyframeIndex) this.appendKeyframe();
    const keyframe = this.keyframes[keyframeIndex];
    if (frameIndex < this.state.frameIndex || keyframe.frameIndex > this.state.frameIndex) this.state = keyframe.copy();
    const { state } = this;
    while (state.frameIndex < frameIndex) state.applyFrame(this.frames[state.frameIndex + 1]);
    const nextRows = state.decodeRows(this.frames[frameIndex + 1]);
    this.units = [...state.presentIds].map((id) => this.decodeUnit(state.rows.get(id), nextRows.get(id)));
  }

  /** Return the present units by id, with positions and headings interpolated between frames. */
  getUnits(loop) {
    this.seek(loop);
    const [frame, nextFrame] = [this.frames[this.state.frameIndex], this.frames[this.state.frameIndex + 1]];
    const fraction = nextFrame ? clamp((loop - frame.loop) / (nextFrame.loop - frame.loop), 0, 1) : 0;
    const units = new Map();
    for (const unit of this.units) {
      const { motion } = unit;
      unit.x = motion.x + motion.dx * fraction;
      unit.y = motion.y + motion.dy * fraction;
      unit.heading = motion.heading + motion.turn * Math.min(TURN_RATE * fraction, 1);
      units.set(unit.id, unit);
    }
    for (const [deathLoop, id] of nextFrame?.deaths ?? []) if (deathLoop <= loop) units.delete(id);
    this.frameFraction = fraction;
    return units;
  }

  /** Return a unit as it last was, if it has appeared by the loop of the latest `seek`. */
  getLastKnownUnit(id) {
    return this.state.rows.has(id) ? this.decodeUnit(this.state.rows.get(id)) : undefined;
  }

  /** Return the "shots" or "deaths" after `startLoop`, up to and including `endLoop`. */
  getEvents(key, startLoop, endLoop) {
    const events = this.events[key];
    return events.slice(findIndexAtLoop(events, startLoop) + 1, findIndexAtLoop(events, endLoop) + 1);
  }

  getEffects() {
    const { effects: names, scale } = this.payload;
    return (this.frames[this.state.frameIndex].effects ?? []).map(([id, owner, x, y, radius]) => ({
      name: names[id],
      owner,
      x: x / scale,
      y: y / scale,
      radius: radius / scale,
    }));
  }

  /** Return what `getSprite` needs of a unit of `unitType`, with a cache for its bitmaps. */
  getAppearance(unitType, owner) {
    const key = 3 * unitType + owner;
    if (!this.appearances.has(key)) {
      const { unit_styles: styles, unit_colors: colors, players } = this.payload;
      const color = colors[styles[unitType].color_keys[owner].replace(" baneling", "")]; // Its glyph identifies it.
      const [race, isNeutral] = [players[owner - 1]?.race, !owner];
      this.appearances.set(key, { style: styles[unitType], color, race, isNeutral, sprites: new Map() });
    }
    return this.appearances.get(key);
  }

  /** Return the fields of `row` with positions in cells, the unit's appearance, and its changes until `nextRow`. */
  decodeUnit(row, nextRow = row) {
    const { scale, abilities, buff_sets: buffSets } = this.payload;
    const [
      id, storedX, storedY, health, shields, energy, ability, targetId, buffSet, targetX, targetY, orderCount,
      buildProgress, resourceAmount, flags, unitType, owner, maxHealth, maxShields, maxEnergy, heading,
    ] = row;
    const [, nextX, nextY, , , nextEnergy] = nextRow;
    const [x, y, dx, dy] = [storedX / scale, storedY / scale, (nextX - storedX) / scale, (nextY - storedY) / scale];
    const [moveFactor, turn] = [Number(Math.hypot(dx, dy) <= MAX_INTERPOLATED_CELLS), nextRow.at(-1) - heading];
    const { style, color, race, isNeutral, sprites } = this.getAppearance(unitType, owner);
    return {
      id, x, y, heading, health, shields, energy, targetId, orderCount, buildProgress, resourceAmount, flags,
      unitType, owner, maxHealth, maxShields, maxEnergy, style, color, race, isNeutral, sprites,
      motion: { x, y, heading, dx: dx * moveFactor, dy: dy * moveFactor, turn: Math.atan2(Math.sin(turn), Math.cos(turn)) },
      energyChange: nextEnergy - energy,
      orderName: ability ? abilities[ability] : "",
      buffNames: buffSets[buffSet],
      targetPoint: targetX || targetY ? { x: targetX / scale, y: targetY / scale } : null,
    };
  }
}
