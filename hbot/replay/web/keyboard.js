// The keyboard shortcuts, and the footer that lists them.

const PAN_FRACTION = 0.2; // Of the viewport's shorter side.
const KEY_LABELS = { " ": "Space", ArrowLeft: "\u2190", ArrowRight: "\u2192", Escape: "Esc" };

/** Return the shortcuts as a description and a handler for each key. A handler takes whether Shift is down. */
function createShortcuts(playback) {
  const { replay, map, battlePanel, decisionPanel } = playback;
  const { camera } = map;
  const seekBy = (direction) => (isShift) =>
    playback.seek(playback.loop + direction * replay.loopsPerSecond * (isShift ? 10 : 1));
  const seekDecision = (direction) => () => playback.seekDecision(decisionPanel.channel?.decisions ?? [], direction);
  const click = (id) => () => getElement(id).click();
  const panBy = (dx, dy) => () => {
    const distance = PAN_FRACTION * Math.min(camera.width, camera.height);
    map.moveCamera(() => camera.panBy(dx * distance, dy * distance));
  };
  const cycleOption = (id) => () => {
    const select = getElement(id);
    select.selectedIndex = (select.selectedIndex + 1) % select.length;
    select.dispatchEvent(new Event("change"));
  };
  const hasBattles = replay.battles.length > 0;
  const hasDecisions = replay.players.some((player) => player.decisions.length);
  return [
    ["play or pause", { " ": click("play") }],
    ["seek 1 s, or 10 s with Shift", { ArrowLeft: seekBy(-1), ArrowRight: seekBy(1) }],
    ["start, end", { Home: () => playback.seek(0), End: () => playback.seek(replay.lastLoop) }],
    ["speed", { "-": () => playback.changeSpeed(-1), "+": () => playback.changeSpeed(1) }],
    hasBattles && ["next battle, or previous with Shift", { B: (isShift) => battlePanel.stepBattle(isShift ? -1 : 1) }],
    hasBattles && ["first death", { K: click("first-death") }],
    hasBattles && ["follow battles", { C: click("follow") }],
    ["pan", { W: panBy(0, -1), A: panBy(-1, 0), S: panBy(0, 1), D: panBy(1, 0) }],
    ["zoom in, out, fit", { Z: click("zoom-in"), X: click("zoom-out"), 0: click("zoom-reset") }],
    [
      "select a unit, deselect",
      { U: (isShift) => map.cycleSelection(isShift ? -1 : 1), Escape: () => map.selectUnit(undefined) },
    ],
    hasDecisions && ["decision", { ",": seekDecision(-1), ".": seekDecision(1) }],
    hasDecisions && ["option", { P: click("previous"), N: click("next") }],
    ["orders", { O: click("show-orders") }],
    !getElement("mask-toggle").hidden && ["mask", { M: click("show-mask") }],
    replay.hasFog && ["fog", { F: cycleOption("fog") }],
  ].filter(Boolean);
}

/** Return whether the focused control has its own use for `event`'s key. */
function isHandledByControl({ target, key, defaultPrevented }) {
  if (key === " ") return target.matches("button, select, a, [type=checkbox]");
  return defaultPrevented || (target.matches("select") && /^(Arrow|Home|End)/.test(key));
}

function addKeyboardShortcuts(playback) {
  const shortcuts = createShortcuts(playback);
  for (const [description, handlers] of shortcuts) {
    const keys = Object.keys(handlers).sort((a, b) => (a === "0") - (b === "0")); // An integer key is otherwise first.
    getElement("key-help").append(
      createElement(
        "span",
        "",
        ...keys.map((key) => createElement("kbd", "", KEY_LABELS[key] ?? key)),
        ` ${description}`,
      ),
    );
  }
  const handlers = Object.assign({}, ...shortcuts.map(([, entries]) => entries));
  handlers["="] = handlers["+"]; // The same key, without Shift.
  document.addEventListener("keydown", (event) => {
    const handler = handlers[event.key.length === 1 ? event.key.toUpperCase() : event.key];
    if (!handler || event.ctrlKey || event.metaKey || event.altKey || isHandledByControl(event)) return;
    event.preventDefault();
    handler(event.shiftKey);
  });
}
