// Playback: the current loop, which every view renders, and the controls that change it. This script starts the viewer.

const SPEEDS = [0.5, 1, 2, 4, 8, 16, 32, 64];
const MAX_TICK_SECONDS = 0.25; // So that a background tab does not skip ahead when it resumes.
const PANEL_INTERVAL_MS = 100; // While playing. The minimap and text need no higher rate.
const URL_INTERVAL_MS = 400; // Browsers limit the rate of `history.replaceState`.
const KEYFRAME_DELAY_MS = 50;

class Playback {
  constructor(replay) {
    Object.assign(this, { replay, loop: 0, isPlaying: false });
    document.body.classList.toggle("duel", replay.isDuel);
    document.body.classList.toggle("has-battles", replay.isDuel || replay.battles.length > 0);
    document.querySelector("main").hidden = false;
    const seek = (loop) => this.seek(Math.round(loop));
    this.map = new MapView(replay);
    this.battlePanel = new BattlePanel(this);
    this.decisionPanel = new DecisionPanel(replay, seek);
    const scoreboards = replay.players.map((player) => new Scoreboard(replay, player));
    this.panels = [
      ...scoreboards,
      this.battlePanel,
      this.decisionPanel,
      new BuildPanel(replay, seek),
      new Timeline(replay, seek),
    ];

    const defaultSpeed = replay.isDuel ? 4 : replay.hasEconomy ? 8 : 2;
    getElement("speed").append(
      ...SPEEDS.map((speed) => new Option(`${speed}\u00d7`, speed, false, speed === defaultSpeed)),
    );
    getElement("game-over").textContent = getElement("final-score").textContent;
    getElement("scrubber").addEventListener("input", (event) => seek(event.target.valueAsNumber));
    getElement("play").addEventListener("click", () => this.setPlaying(!this.isPlaying));
    getElement("previous").addEventListener("click", () =>
      this.seekDecision(this.decisionPanel.player.optionDecisions, -1),
    );
    getElement("next").addEventListener("click", () => this.seekDecision(this.decisionPanel.player.optionDecisions, 1));
    addKeyboardShortcuts(this);
    addEventListener("hashchange", () => this.seekToUrl());
    this.seekToUrl();
    this.scheduleKeyframe();
  }

  /** Keyframes are decoded ahead while paused, so that a later seek is immediate. */
  scheduleKeyframe() {
    setTimeout(() => (this.isPlaying || this.replay.appendKeyframe()) && this.scheduleKeyframe(), KEYFRAME_DELAY_MS);
  }

  /** The URL's fragment `t=SECONDS` holds the game time, so that a reload or a link restores it. */
  seekToUrl() {
    const seconds = Number(new URLSearchParams(location.hash.slice(1)).get("t")) || 0;
    this.seek(Math.ceil((seconds - 0.005) * this.replay.loopsPerSecond)); // `updateUrl` rounds to 0.01 s.
  }

  /** Update the URL now, or at the end of the interval since its previous update. */
  updateUrl() {
    const fragment = `#t=${Number((this.loop / this.replay.loopsPerSecond).toFixed(2))}`;
    if (this.urlTimeoutId || fragment === (location.hash || "#t=0")) return;
    history.replaceState(null, "", fragment);
    this.urlTimeoutId = setTimeout(() => {
      this.urlTimeoutId = 0;
      this.updateUrl();
    }, URL_INTERVAL_MS);
  }

  /** `seconds` is the real time that a step of playback took. */
  seek(loop, seconds = Infinity) {
    this.loop = clamp(loop, 0, this.replay.lastLoop);
    const arePanelsDue = seconds === Infinity || performance.now() - this.panelTime >= PANEL_INTERVAL_MS;
    this.map.update(this.loop, seconds, arePanelsDue);
    if (arePanelsDue) this.renderPanels();
  }

  renderPanels() {
    const { replay, loop } = this;
    this.panelTime = performance.now();
    getElement("scrubber").value = Math.floor(loop);
    getElement("scrubber").ariaValueText = replay.formatTime(loop);
    setText(getElement("game-time"), `${replay.formatTime(loop)} / ${replay.formatTime(replay.lastLoop)}`);
    getElement("game-over").hidden = !replay.isDuel || loop < replay.lastLoop;
    for (const panel of this.panels) panel.render(loop);
    this.updateUrl();
  }

  setPlaying(isPlaying) {
    this.isPlaying = isPlaying;
    getElement("play").textContent = isPlaying ? "Pause" : "Play";
    getElement("unit-details").ariaLive = isPlaying ? "off" : "polite";
    cancelAnimationFrame(this.animationFrameId);
    if (!isPlaying) return this.renderPanels();
    if (this.loop >= this.replay.lastLoop) this.seek(0);
    this.advancePlayback(performance.now(), performance.now());
  }

  advancePlayback(previousTime, time) {
    const seconds = clamp((time - previousTime) / 1000, 0, MAX_TICK_SECONDS);
    this.seek(this.loop + seconds * Number(getElement("speed").value) * this.replay.loopsPerSecond, seconds);
    if (this.loop >= this.replay.lastLoop) this.setPlaying(false);
    else this.animationFrameId = requestAnimationFrame((nextTime) => this.advancePlayback(time, nextTime));
  }

  /** Pause at the previous (`direction` -1) or next (1) entry of `decisions`. */
  seekDecision(decisions, direction) {
    const index =
      direction > 0 ? findIndexAtLoop(decisions, this.loop) + 1 : findIndexAtLoop(decisions, Math.ceil(this.loop) - 1);
    this.setPlaying(false);
    if (!decisions[index]) return;
    this.decisionPanel.selectChannelOf(decisions[index]);
    this.seek(decisions[index].loop);
  }

  changeSpeed(direction) {
    getElement("speed").selectedIndex = clamp(getElement("speed").selectedIndex + direction, 0, SPEEDS.length - 1);
  }
}

function showLoadError(message) {
  document.querySelector("main").hidden = true;
  Object.assign(getElement("load-status"), { role: "alert", textContent: message });
}

const payload = await Replay.decodePayload(getElement("payload")?.textContent ?? "").catch(() =>
  showLoadError("This page is truncated or corrupt. Copy it again, or export it again with `hbot replay export`."),
);
try {
  if (payload) new Playback(new Replay(payload));
  getElement("load-status").hidden = Boolean(payload);
} catch (error) {
  showLoadError(`This browser cannot display the replay, and may be too old: ${error.message}`);
  throw error;
}
