// The layers under the units: terrain with its cliffs, creep, fog and the subgoal mask.

const MAX_TERRAIN_BITMAP_SIZE = 2048;
const TERRAIN_CELL_SIZES = [4, 12]; // Of the bitmaps for distant and near views, in pixels.
const FOG_OPACITY = 0.55;
const MASK_ALPHA = 0x60;

const parseColor = (color) => parseInt(color.slice(1, 7), 16);

/** Return a canvas with one pixel per cell. `getPixel` maps a row-major index to 0xRRGGBBAA. */
function createBitmap(width, height, getPixel) {
  const [bitmap, image] = [createCanvas(width, height), new ImageData(width, height)];
  const pixels = new DataView(image.data.buffer);
  for (let index = 0; index < width * height; index++) pixels.setUint32(4 * index, getPixel(index));
  bitmap.getContext("2d").putImageData(image, 0, 0);
  return bitmap;
}

/** Return the boundary of the pathable cells of `rows`, by marching squares. */
function traceCliffs(rows) {
  const path = new Path2D();
  const isPathable = (x, y) => (rows[y]?.[x] ?? "#") !== "#";
  for (let y = 0; y <= rows.length; y++) {
    for (let x = 0; x <= rows[0].length; x++) {
      const corners = [isPathable(x - 1, y - 1), isPathable(x, y - 1), isPathable(x, y), isPathable(x - 1, y)];
      if (corners.every((corner) => corner === corners[0])) continue;
      const crossings = [
        [0, -0.5],
        [0.5, 0],
        [0, 0.5],
        [-0.5, 0],
      ].filter((_, side) => corners[side] !== corners[(side + 1) % 4]);
      crossings.forEach(([dx, dy], index) => (index % 2 ? path.lineTo(x + dx, y + dy) : path.moveTo(x + dx, y + dy)));
    }
  }
  return path;
}

class TerrainLayer {
  constructor(replay) {
    const { terrain, terrain_pixels: pixels, colors } = replay.payload;
    Object.assign(this, {
      replay,
      colors,
      mapSize: replay.state.mapSize,
      bitmaps: new Map(),
      cliffs: traceCliffs(terrain),
    });
    this.cellBitmap = createBitmap(...this.mapSize, (index) =>
      parseInt(`${pixels.slice(6 * index, 6 * index + 6)}ff`, 16),
    );
  }

  getTerrainBitmap(cellSize) {
    const requestedSize =
      TERRAIN_CELL_SIZES.find((size) => 1.3 * size >= cellSize * devicePixelRatio) ?? TERRAIN_CELL_SIZES.at(-1);
    // A small map is seen from nearer, and can afford more pixels.
    const maxSize = Math.floor(MAX_TERRAIN_BITMAP_SIZE / Math.max(...this.mapSize));
    const scale = requestedSize === TERRAIN_CELL_SIZES.at(-1) ? Math.min(2 * requestedSize, maxSize) : requestedSize;
    if (!this.bitmaps.has(scale)) {
      const bitmap = createCanvas(...this.mapSize.map((size) => size * scale));
      const context = bitmap.getContext("2d", { alpha: false });
      context.scale(scale, scale);
      context.imageSmoothingEnabled = false;
      context.drawImage(this.cellBitmap, 0, 0);
      // The wide stroke covers the steps between cells.
      for (const [strokeStyle, lineWidth] of [
        ["#161d29", 0.74],
        ["#46546c", 0.16],
      ]) {
        Object.assign(context, { strokeStyle, lineWidth, lineCap: "round" }).stroke(this.cliffs);
      }
      this.bitmaps.set(scale, bitmap);
    }
    return this.bitmaps.get(scale);
  }

  /** Return creep and fog as one bitmap, or null if there is neither. */
  getOverlayBitmap(fogPlayerId) {
    const { gridFrameIndex, creep, visibility, visibilitySize } = this.replay.state;
    const key = `${gridFrameIndex} ${fogPlayerId}`;
    if (this.overlay?.key === key) return this.overlay.bitmap;
    const [width, { creep_opacity: creepOpacity }] = [this.mapSize[0], this.colors];
    const toPixel = (rgb, opacity) => rgb * 256 + Math.round(255 * opacity);
    const creepColor = parseColor(this.colors.creep);
    const foggedCreep = toPixel((creepColor >> 2) & 0x3f3f3f, 1 - (1 - creepOpacity) * (1 - FOG_OPACITY));
    const pixels = [0, toPixel(creepColor, creepOpacity), toPixel(0, FOG_OPACITY), foggedCreep];
    const getPixel = (index) => {
      const row = Math.floor(index / width / VISIBILITY_CELL_SIZE);
      const column = Math.floor((index % width) / VISIBILITY_CELL_SIZE);
      return pixels[
        creep[index] + (fogPlayerId && !visibility[fogPlayerId - 1][row * visibilitySize[0] + column] ? 2 : 0)
      ];
    };
    this.overlay = { key, bitmap: fogPlayerId || creep.includes(1) ? createBitmap(...this.mapSize, getPixel) : null };
    return this.overlay.bitmap;
  }

  drawGround(context, camera, fogPlayerId) {
    const [width, height] = this.mapSize;
    const rectangle = [camera.toX(0), camera.toY(height), width * camera.cellSize, height * camera.cellSize];
    context.drawImage(this.getTerrainBitmap(camera.cellSize), ...rectangle);
    const overlay = this.getOverlayBitmap(fogPlayerId);
    if (overlay) context.drawImage(overlay, ...rectangle);
  }

  drawMask(context, camera, mask, opacity) {
    const [width, height] = [mask.rows[0].length, mask.rows.length];
    if (this.maskBitmap?.mask !== mask) {
      const [bits, pixel] = [mask.rows.join(""), parseColor(this.colors.mask) * 256 + MASK_ALPHA];
      this.maskBitmap = { mask, bitmap: createBitmap(width, height, (index) => (bits[index] === "1" ? pixel : 0)) };
    }
    const [x, y] = [camera.toX(mask.left), camera.toY(mask.bottom + height)];
    Object.assign(context, { imageSmoothingEnabled: false, globalAlpha: opacity });
    context.drawImage(this.maskBitmap.bitmap, x, y, width * camera.cellSize, height * camera.cellSize);
    Object.assign(context, { imageSmoothingEnabled: true, globalAlpha: 1 });
  }
}
