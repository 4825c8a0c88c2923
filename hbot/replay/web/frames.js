// The decoder of delta-encoded frames, which mirrors frames.py and vlq.py.

const VLQ_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const VLQ_DIGITS = Uint8Array.from({ length: 128 }, (_, code) => VLQ_ALPHABET.indexOf(String.fromCharCode(code)));
const VISIBILITY_CELL_SIZE = 2;
const [X_COLUMN, Y_COLUMN] = [1, 2];
const MIN_TURN_DISTANCE = 3; // In stored units. Shorter moves are collisions.

/** Values may exceed 32 bits, so they are accumulated by multiplication. */
function decodeIntegers(text) {
  const values = [];
  for (let index = 0, unsigned = 0, weight = 1; index < text.length; index++) {
    const digit = VLQ_DIGITS[text.charCodeAt(index)];
    unsigned += (digit & 31) * weight;
    weight *= 32;
    if (digit & 32) continue;
    values.push(unsigned % 2 ? (1 - unsigned) / 2 : unsigned / 2);
    unsigned = 0;
    weight = 1;
  }
  return values;
}

function applyGridChanges(grid, text = "") {
  const runLengths = decodeIntegers(text);
  for (let run = 0, index = 0; run < runLengths.length; run += 2) {
    index += runLengths[run];
    for (const end = index + runLengths[run + 1]; index < end; index++) grid[index] ^= 1;
  }
}

/** The units and grids after the frame at `frameIndex`. A row is never modified, so copies share rows.
 *  After its stored fields, a row has a heading: the angle of the unit's last move or shot, clockwise from north. */
class GameState {
  constructor({ terrain, players, unit_fields }) {
    this.frameIndex = -1;
    this.gridFrameIndex = -1; // Of the last frame that changed a grid.
    this.headingColumn = unit_fields.length;
    this.emptyRow = [...unit_fields, "heading"].map(() => 0);
    this.rows = new Map(); // By id, including removed units.
    this.presentIds = new Set();
    this.mapSize = [terrain[0].length, terrain.length];
    this.visibilitySize = this.mapSize.map((size) => Math.ceil(size / VISIBILITY_CELL_SIZE));
    this.creep = new Uint8Array(this.mapSize[0] * this.mapSize[1]);
    this.visibility = players.map(() => new Uint8Array(this.visibilitySize[0] * this.visibilitySize[1]));
  }

  copy() {
    return Object.assign(Object.create(GameState.prototype), this, {
      rows: new Map(this.rows),
      presentIds: new Set(this.presentIds),
      creep: this.creep.slice(),
      visibility: this.visibility.map((grid) => grid.slice()),
    });
  }

  /** Return the rows that the next `frame` adds or changes by id, without applying them. */
  decodeRows(frame) {
    const values = decodeIntegers(frame?.units ?? "");
    const [rowCount, rows, rowsById] = [values[0], [], new Map()];
    for (let index = 0, id = 0; index < rowCount; index++) {
      id += values[1 + index];
      rows.push((this.rows.get(id) ?? this.emptyRow).slice());
      rows[index][0] = id;
      rowsById.set(id, rows[index]);
    }
    for (let column = 1, offset = 1 + 2 * rowCount; offset < values.length; column++) {
      for (let index = 0; index < rowCount; index++) {
        if ((values[1 + rowCount + index] >> (column - 1)) & 1) rows[index][column] += values[offset++];
      }
    }
    for (const row of rows) this.setHeading(row, this.rows.get(row[0]) ?? row, row);
    for (const [, attackerId, targetId] of frame?.shots ?? []) {
      if (!targetId) continue;
      const row = rowsById.get(attackerId) ?? this.rows.get(attackerId).slice();
      this.setHeading(row, row, rowsById.get(targetId) ?? this.rows.get(targetId));
      if (this.presentIds.has(attackerId)) rowsById.set(attackerId, row);
    }
    return rowsById;
  }

  setHeading(row, sourceRow, targetRow) {
    const dx = targetRow[X_COLUMN] - sourceRow[X_COLUMN];
    const dy = targetRow[Y_COLUMN] - sourceRow[Y_COLUMN];
    if (dx * dx + dy * dy >= MIN_TURN_DISTANCE ** 2) row[this.headingColumn] = Math.atan2(dx, dy);
  }

  applyFrame(frame) {
    this.frameIndex++;
    for (const row of this.decodeRows(frame).values()) {
      this.rows.set(row[0], row);
      this.presentIds.add(row[0]);
    }
    for (const id of frame.removed ?? []) this.presentIds.delete(id);
    applyGridChanges(this.creep, frame.creep);
    frame.visibility?.forEach((text, index) => applyGridChanges(this.visibility[index], text));
    if (frame.creep || frame.visibility) this.gridFrameIndex = this.frameIndex;
  }
}
