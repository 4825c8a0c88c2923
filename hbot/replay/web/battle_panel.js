// The list of battles, and the current battle's winner, losses and first death.

const getWinnerColor = (replay, battle) => replay.ownerColors[battle.winner ?? 0];

class BattlePanel {
  constructor(playback) {
    const { replay } = playback;
    Object.assign(this, { playback, replay });
    getElement("battle-panel").hidden = !replay.battles.length;
    this.maxLostValue = replay.battles.reduce((maximum, battle) => Math.max(maximum, ...battle.lostValues), 1);
    this.list = new SeekList(
      replay,
      getElement("battles"),
      replay.battles,
      (battle) => [this.createLossBars(battle)],
      (battle) => this.showBattle(battle),
    );
    getElement("first-death").addEventListener("click", () => this.showFirstDeath());
    for (const battle of replay.battles) {
      const marker = createElement("i", "");
      // The thumb's center travels 8 pixels short of each end.
      const toLength = (loops) => `(100% - 16px) * ${loops / (replay.lastLoop || 1)}`;
      Object.assign(marker.style, {
        left: `calc(8px + ${toLength(battle.loop)})`,
        width: `calc(${toLength(battle.endLoop - battle.loop)})`,
      });
      marker.style.background = getWinnerColor(replay, battle);
      getElement("scrubber-track").append(marker);
    }
  }

  createLossBars({ lostValues }) {
    const bars = lostValues.map((value, index) => {
      const bar = createElement("i", "");
      Object.assign(bar.style, {
        width: formatPercent(value / this.maxLostValue),
        background: this.replay.ownerColors[index + 1],
      });
      return bar;
    });
    const [first, second] = lostValues.map((value) => createElement("span", "", String(value)));
    return createElement("span", "losses", first, ...bars, second);
  }

  showBattle(battle, loop = battle.loop) {
    this.playback.map.followBattle(battle);
    this.playback.seek(loop);
  }

  /** Show the next (`direction` 1) or previous (-1) battle. */
  stepBattle(direction) {
    const [{ battles }, { loop, map }] = [this.replay, this.playback];
    const index = map.preferredBattle?.index ?? findIndexAtLoop(battles, loop) + (direction < 0);
    if (battles[index + direction]) this.showBattle(battles[index + direction]);
  }

  /** Pause at the death, and select the unit. */
  showFirstDeath() {
    const { battle, playback } = this;
    if (!battle) return;
    playback.setPlaying(false);
    this.showBattle(battle, battle.deaths[0].loop);
    playback.map.selectUnit(battle.deaths[0].id);
  }

  /** The current battle is the one that the camera would follow, or else the latest. */
  render(loop) {
    const { battles } = this.replay;
    const index = this.playback.map.battle?.index ?? findIndexAtLoop(battles, loop);
    this.list.render(loop, index);
    const battle = battles[Math.max(index, 0)];
    if (battle !== this.battle) this.renderDetails((this.battle = battle));
  }

  renderDetails({ deaths, winner, loop, endLoop }) {
    const { replay } = this;
    const outcome = winner ? [createSwatch(replay.ownerColors[winner]), `${replay.ownerNames[winner]} won`] : ["Even"];
    const period = createElement("span", "quiet", `${replay.formatTime(loop)}\u2013${replay.formatTime(endLoop)}`);
    getElement("battle-winner").replaceChildren(createElement("b", "", ...outcome), period);
    const paragraphs = [1, 2].map((owner) => {
      const counts = createUnitCounts(
        replay,
        deaths.filter((death) => death.owner === owner),
      );
      const paragraph = createElement(
        "p",
        "",
        createElement("span", "unit-count quiet", counts.length ? "Lost" : "Lost nothing"),
        ...counts,
      );
      paragraph.style.borderColor = replay.ownerColors[owner];
      paragraph.title = replay.ownerNames[owner];
      return paragraph;
    });
    getElement("battle-losses").replaceChildren(...paragraphs);
    const appearance = replay.getAppearance(deaths[0].unitType, deaths[0].owner);
    const label = `${appearance.style.name} at ${replay.formatTime(deaths[0].loop)}`;
    getElement("first-death").replaceChildren("First death: ", createIcon(appearance), label);
  }
}
