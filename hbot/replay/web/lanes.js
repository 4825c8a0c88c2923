// A player's lanes: the goal, and for each channel a summary that expands into a lane for each option that it ran.

const [LANE_HEIGHT, SUMMARY_HEIGHT] = [16, 20];
const MIN_BAR_WIDTH = 1.5;
const GOAL_COLORS = ["#8f9fd6", "#b4c0ea"];

function addPlayerLanes(timeline, player) {
  if (timeline.replay.isDuel && player.channels.length + player.goals.length) {
    timeline.container.append(createElement("h2", "name", createSwatch(player.color), player.name));
  }
  addGoalLane(timeline, "Goal", player.goals);
  // A mini-game's few options are always listed, even those that never ran.
  const isFlat = player.channels.length === 1 && player.actions.length <= MAX_LISTED_ACTIONS;
  for (const channel of player.channels) {
    if (isFlat) for (const action of player.actions) addActionLane(timeline, channel, action, timeline.container);
    else addChannelLanes(timeline, player, channel);
    addStateLane(timeline, player, channel);
    addGoalLane(timeline, `${channel.name} goal`, channel.goals);
  }
}

/** Return the runs of consecutive `entries` that have the same defined text, with the color of each run's last entry. */
function mergeIntervals(entries, getText, getColor) {
  const intervals = [];
  for (const entry of entries) {
    const [text, previous] = [getText(entry), intervals.at(-1)];
    if (!text) continue;
    if (previous?.text === text && previous.endLoop === entry.loop) previous.endLoop = entry.endLoop;
    else intervals.push({ loop: entry.loop, endLoop: entry.endLoop, text, color: getColor(entry, intervals.length) });
  }
  return intervals;
}

/** A bar shows as much of its text as fits. Short bars are drawn last, so that none is covered. */
function drawIntervals({ context, height, toX }, intervals) {
  const textColor = getThemeValue("background");
  for (const { loop, endLoop, text, color } of intervals.toSorted(
    (a, b) => b.endLoop - b.loop - (a.endLoop - a.loop),
  )) {
    const [x, width] = [toX(loop), Math.max(toX(endLoop - loop), MIN_BAR_WIDTH)];
    context.fillStyle = color;
    context.fillRect(x, 0, width, height);
    if (width < 40) continue;
    const fittingLength = Math.floor((text.length * (width - 8)) / context.measureText(text).width);
    context.fillStyle = textColor;
    context.fillText(
      fittingLength < text.length ? `${text.slice(0, fittingLength - 2)}\u2026` : text,
      x + 4,
      height / 2 + 1,
      width - 6,
    );
  }
}

function addIntervalLane(timeline, label, intervals, className, emptyText = "") {
  const readout = (loop) => {
    const interval = findAtLoop(intervals, loop);
    return interval?.endLoop > loop || interval?.endLoop === timeline.replay.lastLoop ? interval.text : emptyText;
  };
  timeline.addTrack({
    label,
    height: SUMMARY_HEIGHT,
    draw: (surface) => drawIntervals(surface, intervals),
    readout,
    className,
  });
}

function addGoalLane(timeline, label, goals) {
  const intervals = mergeIntervals(
    goals,
    (goal) => goal.text,
    (_, index) => GOAL_COLORS[index % 2],
  );
  if (intervals.length) addIntervalLane(timeline, [createName(label)], intervals, "goal");
}

/** A state has the color of the option that it selects. */
function addStateLane(timeline, { actions, optionDecisions }, { decisions }) {
  const colors = new Map(optionDecisions.map(({ state, choice }) => [state, actions[choice].color]));
  const intervals = mergeIntervals(
    decisions,
    ({ state }) => state,
    ({ state }) => colors.get(state) ?? WAIT_COLOR,
  );
  if (intervals.length) addIntervalLane(timeline, ["State"], intervals, "state");
}

function addChannelLanes(timeline, { actions }, channel) {
  const usedActions = [...new Set(channel.decisions.map(({ choice }) => actions[choice]))].filter(({ index }) => index);
  const count = createElement("span", "badge", `${usedActions.length} option${usedActions.length === 1 ? "" : "s"}`);
  const [button, group] = [
    createElement("button", "", createName(channel.name || "Options"), count),
    createElement("div", ""),
  ];
  const intervals = mergeIntervals(
    channel.decisions,
    ({ choice }) => choice && actions[choice].name,
    ({ choice }) => actions[choice].color,
  );
  addIntervalLane(timeline, [button], intervals, "channel", actions[0]?.name);
  timeline.container.append(group);
  [group.hidden, button.ariaExpanded] = [true, false];
  button.addEventListener("click", () => {
    if (!group.children.length) for (const action of usedActions) addActionLane(timeline, channel, action, group);
    [group.hidden, button.ariaExpanded] = [!group.hidden, group.hidden];
  });
}

/** Full-height bars mark where `action` ran, striped if it is scripted. Translucent bars plot its probability. */
function addActionLane(timeline, { decisions }, action, parent) {
  const { index, color } = action;
  const draw = ({ context, width, height, toX }) => {
    const [selectedBars, probabilityBars] = [new Path2D(), new Path2D()];
    for (const decision of decisions) {
      const [x, barWidth] = [toX(decision.loop), toX(decision.endLoop - decision.loop)];
      const probability = getProbability(decision, index);
      if (decision.choice === index)
        selectedBars.rect(x, 0, index ? Math.max(barWidth, MIN_BAR_WIDTH) : barWidth, height);
      else if (probability) probabilityBars.rect(x, height * (1 - probability), barWidth, height * probability);
    }
    Object.assign(context, { fillStyle: `${color}60` }).fill(probabilityBars);
    Object.assign(context, { fillStyle: index ? color : `${color}80` }).fill(selectedBars);
    context.fillStyle = getThemeValue("background");
    if (action.isScripted) for (let y = 4; y < height; y += 6) context.fillRect(0, y, width, 2);
  };
  const durations = decisions
    .filter(({ choice }) => choice === index)
    .map(({ loop, endLoop }) => Math.max(endLoop - loop, 0));
  const readout = `${durations.length}\u00d7, ${timeline.replay.formatTime(sum(durations))}`;
  timeline.addTrack({
    label: [createSwatch(color), ...createActionLabel(action)],
    height: LANE_HEIGHT,
    draw,
    readout,
    className: "lane",
    parent,
  });
}
