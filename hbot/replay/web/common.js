// Utilities shared by all views. Strings from the replay enter the DOM only as text nodes.

const FONT_FAMILY = "system-ui, sans-serif";
const getElement = (id) => document.getElementById(id);
const clamp = (value, minimum, maximum) => Math.min(Math.max(value, minimum), maximum);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const getDistance = (first, second) => Math.hypot(first.x - second.x, first.y - second.y);
const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;
const getThemeValue = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function createSwatch(color) {
  const swatch = createElement("span", "swatch");
  swatch.style.background = color;
  return swatch;
}

const createName = (...children) => createElement("span", "name", ...children);
const createBadges = (action) => (action.isScripted ? [createElement("span", "badge", "scripted")] : []);

/** Return the index of the last of `items`, which are sorted by loop, at or before `loop`; -1 if there is none. */
function findIndexAtLoop(items, loop) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle].loop <= loop) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** Clear `canvas`, size it for the device pixel ratio, and return a context whose unit is the CSS pixel. */
function resetCanvas(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  const [pixelWidth, pixelHeight] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== pixelWidth || canvas.height !== pixelHeight)
    Object.assign(canvas, { width: pixelWidth, height: pixelHeight });
  const context = canvas.getContext("2d");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, width, height };
}

const createCanvas = (width, height) => Object.assign(document.createElement("canvas"), { width, height });

/** An unchanged text node is kept, which avoids a layout in most animation frames. */
function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

/** Call `listener` with the offset of a pointer that is pressed on `element` or dragged from it. */
function addDragListener(element, listener) {
  element.addEventListener("pointerdown", (event) => {
    element.setPointerCapture(event.pointerId);
    if (event.pointerType === "mouse") listener(event.offsetX, event.offsetY); // A touch may be a page scroll.
  });
  element.addEventListener(
    "pointerup",
    (event) => event.pointerType === "mouse" || listener(event.offsetX, event.offsetY),
  );
  element.addEventListener("pointermove", (event) => {
    const isVerticalTouch = event.pointerType !== "mouse" && Math.abs(event.movementY) > Math.abs(event.movementX);
    if (element.hasPointerCapture(event.pointerId) && !isVerticalTouch) listener(event.offsetX, event.offsetY);
  });
}

const findAtLoop = (items, loop) => items[findIndexAtLoop(items, loop)];
const sortByLoop = (items) => items.sort((first, second) => first.loop - second.loop);
