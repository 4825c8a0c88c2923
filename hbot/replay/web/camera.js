// The transform between cells and CSS pixels, and the view that follows battles.

const MAX_CELL_SIZE = 64; // In pixels.
const BATTLE_VIEW_CELLS = 24; // Across the viewport's shorter side.
const FOLLOW_SECONDS = { before: 6, after: 5, weight: 2.5 }; // Game time: around a battle, and of a death's influence.
const FOLLOWED_DEATH_COUNT = 32; // Before and after the current loop.
const CAMERA_TIME_CONSTANT_SECONDS = 0.3;

class Camera {
  constructor(playableArea) {
    Object.assign(this, { playableArea, width: 1, height: 1 });
    Object.assign(this, this.getOverview());
  }

  /** A view is a center `x`, `y` and a `zoom`, which is 1 when the playable area fits. */
  getOverview() {
    const [left, bottom, right, top] = this.playableArea;
    return { x: (left + right) / 2, y: (bottom + top) / 2, zoom: 1 };
  }

  getCloseView({ x, y }) {
    const zoom = Math.min(this.width, this.height) / BATTLE_VIEW_CELLS / this.getFittedCellSize();
    return zoom > 1 ? { x, y, zoom } : this.getOverview();
  }

  getFittedCellSize() {
    const [left, bottom, right, top] = this.playableArea;
    return Math.min(this.width / (right - left + 1), this.height / (top - bottom + 1));
  }

  setSize(width, height) {
    Object.assign(this, { width: Math.max(width, 1), height: Math.max(height, 1) });
    this.setView(this);
  }

  setView({ x, y, zoom }) {
    const [[left, bottom, right, top], fittedCellSize] = [this.playableArea, this.getFittedCellSize()];
    this.zoom = clamp(zoom, 1, Math.max(MAX_CELL_SIZE / fittedCellSize, 2));
    Object.assign(this, { x: clamp(x, left, right), y: clamp(y, bottom, top), cellSize: this.zoom * fittedCellSize });
  }

  /** Move part of the way to `view`: as far as an exponential approach gets in `seconds`. */
  approachView(view, seconds) {
    const fraction = 1 - Math.exp(-seconds / CAMERA_TIME_CONSTANT_SECONDS);
    const mix = (start, end) => start + (end - start) * fraction;
    // Interpolating the visible extent, not the zoom, keeps the destination on screen.
    this.setView({ x: mix(this.x, view.x), y: mix(this.y, view.y), zoom: 1 / mix(1 / this.zoom, 1 / view.zoom) });
  }

  panBy(dx, dy) {
    this.setView({ x: this.x + dx / this.cellSize, y: this.y - dy / this.cellSize, zoom: this.zoom });
  }

  /** The point at the pixel `x`, `y` stays fixed. */
  zoomBy(factor, x = this.width / 2, y = this.height / 2) {
    const anchor = this.toCells(x, y);
    this.setView({ ...this, zoom: this.zoom * factor });
    if (this.zoom === 1) this.setView(this.getOverview());
    else this.panBy(this.toX(anchor.x) - x, this.toY(anchor.y) - y);
  }

  toX(x) {
    return this.width / 2 + (x - this.x) * this.cellSize;
  }

  toY(y) {
    return this.height / 2 - (y - this.y) * this.cellSize;
  }

  toCells(x, y) {
    return { x: this.x + (x - this.width / 2) / this.cellSize, y: this.y - (y - this.height / 2) / this.cellSize };
  }

  /** `margin` is in cells. */
  isInView({ x, y }, margin) {
    const { width, height, cellSize } = this;
    return (
      Math.abs(x - this.x) < width / 2 / cellSize + margin && Math.abs(y - this.y) < height / 2 / cellSize + margin
    );
  }
}

/** Return the battle to show at `loop`: `preferredBattle` while it lasts, or else the most costly one in progress. */
function selectBattle(replay, loop, preferredBattle) {
  const [before, after] = [FOLLOW_SECONDS.before, FOLLOW_SECONDS.after].map(
    (seconds) => seconds * replay.loopsPerSecond,
  );
  const battles = replay.battles.filter((battle) => battle.loop - before <= loop && loop <= battle.endLoop + after);
  if (battles.includes(preferredBattle)) return preferredBattle;
  const isInProgress = (battle) => battle.loop <= loop && loop <= battle.endLoop;
  return battles.sort((a, b) => isInProgress(b) - isInProgress(a) || sum(b.lostValues) - sum(a.lostValues))[0];
}

/** Return the weighted mean position of the deaths of `battle` that are nearest to `loop` in time. */
function getBattleCenter(replay, battle, loop) {
  const index = findIndexAtLoop(battle.deaths, loop);
  const deaths = battle.deaths.slice(Math.max(index - FOLLOWED_DEATH_COUNT, 0), index + FOLLOWED_DEATH_COUNT);
  const getDelay = (death) => Math.abs(death.loop - loop) / (FOLLOW_SECONDS.weight * replay.loopsPerSecond);
  const getMean = (getWeight) => {
    const weights = deaths.map((death) => getWeight(death) + 1e-30);
    const [x, y] = ["x", "y"].map(
      (key) => sum(deaths.map((death, index) => death[key] * weights[index])) / sum(weights),
    );
    return { x, y };
  };
  // The mean of two distant clusters shows neither, so each iteration moves toward the nearer cluster.
  let center = getMean((death) => Math.exp(-getDelay(death)));
  for (let iteration = 0; iteration < 4; iteration++) {
    center = getMean((death) => Math.exp(-getDelay(death) - getDistance(death, center) / 4));
  }
  return center;
}
