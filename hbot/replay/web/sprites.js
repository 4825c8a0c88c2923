// Bitmaps of units and structures, drawn once for each type, color and size.

const GLYPH_EXTENT = 13; // Half the side of a glyph's bitmap, outline included, in glyph coordinates.
const GLYPH_SCALE = 1.5; // That side, relative to the unit's diameter.
const MAX_SPRITE_SIZE = 1024; // In device pixels.
const SPRITE_SIZES_PER_OCTAVE = 4;
const [MIN_EMBLEM_SIZE, MIN_TWO_LINE_SIZE] = [13, 50]; // Of a structure, in CSS pixels.
const ICON_SIZE = 20;
const OUTLINE_COLOR = "#05080d";
// The corners of a structure's outline by race, in half-sizes. Zerg structures are round.
const STRUCTURE_CORNERS = {
  Terran: [
    [0.78, 1],
    [1, 0.78],
    [1, -0.78],
    [0.78, -1],
  ],
  Protoss: [
    [0.5, 1],
    [1, 0],
    [0.5, -1],
  ],
};

/** Draw `glyph` at the origin, `radius` being the length of 10 glyph units. */
function drawGlyph(context, glyph, color, radius) {
  context.save();
  context.scale(radius / 10, radius / 10);
  context.lineJoin = "round";
  const layers = Object.entries(glyph).map(([key, path]) => [GLYPH_COLORS[key] ?? color, new Path2D(path)]);
  const outlines = layers.map(([, path]) => [OUTLINE_COLOR, path, 2.4]);
  // The thin stroke covers the seam between the halves.
  for (const [fillColor, path, lineWidth = 0.4] of [...outlines, ...layers]) {
    Object.assign(context, { fillStyle: fillColor, strokeStyle: fillColor, lineWidth });
    for (let half = 0; half < 2; half++) {
      context.scale(-1, 1);
      context.fill(path);
      context.stroke(path);
    }
  }
  context.restore();
}

function drawLabel(context, text, x, y, fontSize, color) {
  Object.assign(context, { font: `600 ${fontSize}px ${FONT_FAMILY}`, textAlign: "center", textBaseline: "middle" });
  Object.assign(context, { fillStyle: color, strokeStyle: OUTLINE_COLOR, lineWidth: 2.5, lineJoin: "round" });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

const abbreviateName = ({ name, initials }) => (initials.length > 1 ? initials : name.slice(0, 2));

function drawMobileSprite(context, { style, color }, size) {
  const [glyph, radius] = [findGlyph(style.name), (size / 2) * (10 / GLYPH_EXTENT)];
  if (style.name === "ForceField") {
    context.arc(0, 0, size / 2 / GLYPH_SCALE, 0, 2 * Math.PI);
    Object.assign(context, { fillStyle: `${GLYPH_COLORS.cyan}38`, strokeStyle: GLYPH_COLORS.cyan }).fill();
    return context.stroke();
  }
  drawGlyph(context, glyph ?? { team: drawDisc(0, 0, 8) }, color, radius);
  if (!glyph && radius >= 6) drawLabel(context, abbreviateName(style), 0, 0, 0.8 * radius, GLYPH_COLORS.white);
}

function drawResourceSprite(context, { style, color }, width, height) {
  context.scale(width / 20, height / 20);
  const layers =
    style.category === "minerals"
      ? [
          [`${color}90`, "M-10 9L-8-4L-4 1L-1-10L3 0L7-7L10 9z"],
          [color, "M-8-4L-6 9H-10zM-1-10L1 9H-5zM7-7L7 9H2z"],
        ]
      : [
          [`${color}50`, drawDisc(0, 0, 9)],
          [color, drawDisc(0, 0, 5)],
          ["#12301e", drawDisc(0, 0, 3)],
        ];
  for (const [fillColor, path] of layers) {
    context.fillStyle = fillColor;
    context.fill(new Path2D(path));
  }
}

function drawStructureSprite(context, { style, color, race, isNeutral }, width, height) {
  const [halfWidth, halfHeight] = [width, height].map((size) => Math.max(size / 2 - 1, 0.5));
  const corners = Object.hasOwn(STRUCTURE_CORNERS, race) ? STRUCTURE_CORNERS[race] : STRUCTURE_CORNERS.Terran;
  context.beginPath();
  if (race === "Zerg" || style.name.startsWith("Beacon"))
    context.ellipse(0, 0, halfWidth, halfHeight, 0, 0, 2 * Math.PI);
  else
    for (const sign of [1, -1])
      for (const [x, y] of corners) context.lineTo(sign * x * halfWidth, sign * y * halfHeight);
  context.closePath();
  for (const fillColor of [GLYPH_COLORS.dark, `${color}${height < MIN_EMBLEM_SIZE ? "a0" : "48"}`]) {
    context.fillStyle = fillColor;
    context.fill();
  }
  Object.assign(context, { strokeStyle: color, lineWidth: clamp(height / 30, 1, 2) });
  context.stroke();
  if (height < MIN_EMBLEM_SIZE || isNeutral) return;

  const [glyph, fontSize] = [findGlyph(style.name), clamp(height / 6, 8, 12)];
  context.font = `600 ${fontSize}px ${FONT_FAMILY}`;
  const [name, isLarge] = [getBaseName(style.name), height >= MIN_TWO_LINE_SIZE];
  const words = name.split(/(?=[A-Z])/);
  const candidates = [[name], isLarge && words.length === 2 && words, (isLarge || !glyph) && [abbreviateName(style)]];
  const lines =
    candidates.find((texts) => texts && texts.every((text) => context.measureText(text).width < 0.86 * width)) ?? [];
  lines.forEach((text, index) => {
    const y = (glyph ? 0.2 * height : 0) + (index - (lines.length - 1) / 2) * fontSize;
    drawLabel(context, text, 0, y, fontSize, GLYPH_COLORS.white);
  });
  context.translate(0, lines.length ? -0.16 * height : 0);
  context.globalAlpha = 0.75;
  if (glyph) drawGlyph(context, glyph, color, (lines.length ? 0.17 : 0.26) * height);
}

/** Return a bitmap of about `width` by `height` CSS pixels. Sizes are quantized, so that zooming reuses bitmaps. */
function getSprite(appearance, width, height, isShadow = false) {
  const { style, sprites } = appearance;
  const sizeIndex = Math.ceil(SPRITE_SIZES_PER_OCTAVE * Math.log2(Math.max(width, height, 2)));
  const key = isShadow ? -sizeIndex : sizeIndex;
  if (sprites.has(key)) return sprites.get(key);
  const size = Math.min(2 ** (sizeIndex / SPRITE_SIZES_PER_OCTAVE), MAX_SPRITE_SIZE / devicePixelRatio);
  [width, height] = [width, height].map((side) => Math.max(Math.round((size * side) / Math.max(width, height, 2)), 1));
  const sprite = createCanvas(0, 0);
  const { context } = resetCanvas(sprite, Math.max(width, 2), Math.max(height, 2));
  context.translate(Math.max(width, 2) / 2, Math.max(height, 2) / 2);
  if (["minerals", "gas"].includes(style.category) && !style.is_round)
    drawResourceSprite(context, appearance, width, height);
  else if (style.is_round) drawMobileSprite(context, appearance, width);
  else drawStructureSprite(context, appearance, width, height);
  if (isShadow) {
    context.resetTransform();
    Object.assign(context, { globalCompositeOperation: "source-in", globalAlpha: 1, fillStyle: "#00000066" });
    context.fillRect(0, 0, sprite.width, sprite.height);
  }
  sprites.set(key, sprite);
  return sprite;
}

function createIcon(appearance) {
  const icon = createElement("canvas", "icon");
  const { context } = resetCanvas(icon, ICON_SIZE, ICON_SIZE);
  context.drawImage(getSprite(appearance, ICON_SIZE, ICON_SIZE), 0, 0, ICON_SIZE, ICON_SIZE);
  return icon;
}

/** Return an icon, a count and a name for each type among `units`, the most numerous first. */
function createUnitCounts(replay, units) {
  return [...Map.groupBy(units, (unit) => getBaseName(replay.payload.unit_styles[unit.unitType].name))]
    .sort(([, first], [, second]) => second.length - first.length)
    .map(([name, group]) => {
      const icon = createIcon(replay.getAppearance(group[0].unitType, group[0].owner));
      const count = createElement(
        "span",
        "unit-count",
        icon,
        String(group.length),
        createElement("span", "quiet", ` ${name}`),
      );
      return Object.assign(count, { title: name });
    });
}
