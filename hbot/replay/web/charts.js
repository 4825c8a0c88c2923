// The timeline's charts. A series is `points` sorted by loop, the `key` of their value, and a `color`.

const CHART_HEIGHT = 40;
const VALUE_COLOR = "#b79cff";
const DUEL_CHART_LABELS = {
  army_value: "Army value",
  income: "Income per minute",
  lost_value: "Value lost",
  supply_used: "Supply",
  workers: "Workers",
};

function addCharts(timeline) {
  const { replay } = timeline;
  const { players, payload, isDuel } = replay;
  const createPlayerSeries = (key, getPoints, color) =>
    players
      .map((player) => ({ points: getPoints(player), key, color: isDuel ? player.color : color, isUnfilled: isDuel }))
      .filter(({ points }) => points.length);
  addChart(
    timeline,
    "Chance of winning",
    createPlayerSeries("win_probability", (player) => player.winEstimates, VALUE_COLOR),
    { isProbability: true },
  );
  if (isDuel) {
    const bands = replay.battles.map((battle) => ({ ...battle, color: "#ffffff0e" }));
    for (const [key, label] of Object.entries(DUEL_CHART_LABELS))
      addChart(
        timeline,
        label,
        createPlayerSeries(key, (player) => player.frameStats),
        { bands },
      );
  }
  // Each channel may have its own value function, so the chart has the first channel's.
  const getValuePoints = (player) => player.channels[0]?.decisions.filter((decision) => "value" in decision) ?? [];
  addChart(timeline, "Controller's value", createPlayerSeries("value", getValuePoints, VALUE_COLOR));
  if (!isDuel && replay.hasEconomy) addEconomyCharts(timeline, players[0]);
  for (const [owner, label] of !isDuel && replay.battles.length
    ? [
        [2, "Kills"],
        [1, "Losses"],
      ]
    : []) {
    const points = replay.frames.map(({ loop }) => ({ loop, count: replay.countDeaths(owner, loop) }));
    addChart(timeline, label, [{ points, key: "count", color: replay.ownerColors[owner] }]);
  }
  addChart(
    timeline,
    `Score (${payload.backend_label})`,
    createPlayerSeries("score", (player) => player.frameStats, payload.unit_colors.army),
  );
}

function addEconomyCharts(timeline, { frameStats: points, supplyBlocks }) {
  const [{ replay }, colors] = [timeline, timeline.replay.payload.unit_colors];
  addChart(timeline, "Minerals", [{ points, key: "minerals", color: colors.minerals }]);
  if (points.some((stats) => stats.gas)) addChart(timeline, "Gas", [{ points, key: "gas", color: colors.gas }]);
  const blockedLoops = sum(supplyBlocks.map(({ loop, endLoop }) => endLoop - loop));
  const badge = createElement("span", "badge", `blocked ${replay.formatTime(blockedLoops)}`);
  badge.style.color = getThemeValue("danger");
  const supplySeries = [
    { points, key: "supply_used", color: getThemeValue("accent") },
    { points, key: "supply_cap", color: getThemeValue("text-muted"), isUnfilled: true },
  ];
  const bands = supplyBlocks.map((block) => ({ ...block, color: `${getThemeValue("danger")}50` }));
  addChart(timeline, "Supply", supplySeries, { bands, badges: blockedLoops ? [badge] : [] });
  addChart(timeline, "Workers", [{ points, key: "workers", color: colors.worker }]);
}

/** `bands` are colored intervals behind the lines. */
function addChart(timeline, label, series, { bands = [], badges = [], isProbability = false } = {}) {
  if (!series.length) return;
  const values = series.flatMap(({ points, key }) => points.map((point) => point[key]));
  const minimum = values.reduce((a, b) => Math.min(a, b), 0);
  const maximum = isProbability ? 1 : values.reduce((a, b) => Math.max(a, b));
  const formatValue = isProbability ? formatPercent : String;
  const draw = ({ context, width, height, toX }) => {
    const toY = (value) => height - 1 - ((value - minimum) / (maximum - minimum || 1)) * (height - 4);
    for (const { loop, endLoop, color } of bands) {
      Object.assign(context, { fillStyle: color }).fillRect(toX(loop), 0, Math.max(toX(endLoop - loop), 1), height);
    }
    if (isProbability) Object.assign(context, { fillStyle: getThemeValue("border") }).fillRect(0, toY(0.5), width, 1);
    for (const { points, key, color, isUnfilled } of series) {
      context.beginPath();
      for (const point of points) context.lineTo(toX(point.loop), toY(point[key]));
      Object.assign(context, {
        strokeStyle: color,
        fillStyle: `${color}22`,
        lineWidth: 1.25,
        lineJoin: "bevel",
      }).stroke();
      context.lineTo(toX(points.at(-1).loop), toY(0));
      context.lineTo(toX(points[0].loop), toY(0));
      if (!isUnfilled) context.fill();
    }
    const rangeLabel = minimum < 0 ? `${minimum} to ${maximum}` : formatValue(maximum);
    Object.assign(context, { fillStyle: getThemeValue("background"), font: `10px ${FONT_FAMILY}` });
    context.fillRect(0, 0, context.measureText(rangeLabel).width + 6, 12);
    Object.assign(context, { fillStyle: getThemeValue("text-muted") }).fillText(rangeLabel, 3, 7);
  };
  const readout = (loop) =>
    series.map(({ points, key }) => formatValue((findAtLoop(points, loop) ?? points[0])[key])).join(" / ");
  timeline.addTrack({ label: [createName(label), ...badges], height: CHART_HEIGHT, draw, readout, className: "chart" });
}
