// Tracks on one time axis. A track is a label, a canvas that seeks when pressed, and a readout of the current loop.

const AXIS_HEIGHT = 16;
const TICK_INTERVALS_SECONDS = [1, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];

class Timeline {
  constructor(replay, seek) {
    Object.assign(this, { replay, seek, readouts: [], container: getElement("tracks") });
    const addAxis = () => this.addTrack({ label: [], height: AXIS_HEIGHT, draw: (surface) => this.drawAxis(surface) });
    const addLanes = () => replay.players.forEach((player) => addPlayerLanes(this, player));
    addAxis();
    if (!replay.isDuel) addLanes();
    addCharts(this);
    if (replay.isDuel) addLanes();
    addAxis();
  }

  render(loop) {
    getElement("playhead").style.setProperty("--progress", loop / (this.replay.lastLoop || 1));
    for (const [readout, formatReadout] of this.readouts) setText(readout, formatReadout(loop));
  }

  /** `readout` is a text, or a function of the loop, which then also gives the tooltip. */
  addTrack({ label, height, draw, readout = "", className = "", parent = this.container }) {
    const [canvas, readoutElement] = [createElement("canvas", ""), createElement("span", "readout name")];
    const track = createElement(
      "div",
      `track ${className}`,
      createElement("span", "label", ...label),
      canvas,
      readoutElement,
    );
    track.style.setProperty("--track-height", `${height}px`);
    parent.append(track);
    const toLoop = (x) => (x / canvas.clientWidth) * this.replay.lastLoop;
    if (typeof readout === "function") {
      this.readouts.push([readoutElement, readout]);
      canvas.addEventListener(
        "pointermove",
        ({ offsetX }) => (canvas.title = `${this.replay.formatTime(toLoop(offsetX))}: ${readout(toLoop(offsetX))}`),
      );
    } else {
      readoutElement.textContent = readout;
    }
    addDragListener(canvas, (x) => this.seek(toLoop(x)));
    new ResizeObserver(() => {
      const { context, width } = resetCanvas(canvas);
      if (!width) return;
      Object.assign(context, {
        fillStyle: getThemeValue("background"),
        font: `11px ${FONT_FAMILY}`,
        textBaseline: "middle",
      });
      if (label.length) context.fillRect(0, 0, width, height);
      draw({ context, width, height, toX: (loop) => (loop / (this.replay.lastLoop || 1)) * width });
    }).observe(canvas);
  }

  drawAxis({ context, width, height, toX }) {
    const { lastLoop, loopsPerSecond } = this.replay;
    const tickInterval =
      TICK_INTERVALS_SECONDS.map((seconds) => seconds * loopsPerSecond).find((loops) => toX(loops) >= 56) ??
      lastLoop + 1;
    context.fillStyle = getThemeValue("text-muted");
    for (let loop = 0; toX(loop) < width - 36; loop += tickInterval) {
      context.fillRect(toX(loop), 2, 1, height - 4);
      context.fillText(this.replay.formatTime(loop), toX(loop) + 4, height / 2 + 1);
    }
  }
}
