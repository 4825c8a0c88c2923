// Above the map: each player's statistics, and the units in play, which double as the map's legend.

const UNLISTED_UNITS = /^(Larva|Egg|Interceptor|ForceField|KD8Charge)$/;

/** Return the statistics that suit the game, as a label and a function of a frame's statistics and the loop. */
function selectStatistics(replay, player) {
  const formatSupply = (stats, loop) =>
    `${stats.supply_used}/${stats.supply_cap}${!replay.isDuel && player.isSupplyBlocked(loop) ? " blocked" : ""}`;
  const economy = {
    Minerals: (stats) => stats.minerals,
    Gas: (stats) => stats.gas,
    Workers: (stats) => stats.workers,
    Supply: formatSupply,
  };
  if (replay.isDuel) return { ...economy, Army: (stats) => stats.army_value, Lost: (stats) => stats.lost_value };
  const combat = { Kills: (_, loop) => replay.countDeaths(2, loop), Losses: (_, loop) => replay.countDeaths(1, loop) };
  return {
    Score: (stats) => `${stats.score} (${replay.payload.backend_label})`,
    ...(replay.hasEconomy && economy),
    ...(replay.battles.length && combat),
  };
}

class Scoreboard {
  constructor(replay, player) {
    Object.assign(this, {
      replay,
      player,
      composition: createElement("div", "composition"),
      winChance: createElement("span", ""),
    });
    this.composition.tabIndex = -1;
    const [block, list] = [createElement("div", ""), createElement("dl", "")];
    this.cells = Object.entries(selectStatistics(replay, player)).map(([label, getValue]) => {
      const cell = Object.assign(createElement("dd", ""), {
        id: label.toLowerCase() + (replay.isDuel ? `-${player.id}` : ""),
      });
      list.append(createElement("div", "", createElement("dt", "", label), cell));
      if (label === "Supply") this.supplyCell = cell;
      return [cell, getValue];
    });
    if (replay.isDuel)
      block.append(createElement("div", "player", createElement("b", "name", player.name), this.winChance));
    block.style.borderColor = player.color;
    block.append(list, this.composition);
    getElement("stats").append(block);
  }

  render(loop) {
    const { player } = this;
    for (const [cell, getValue] of this.cells) setText(cell, getValue(player.getStats(loop), loop));
    this.supplyCell?.classList.toggle("blocked", player.isSupplyBlocked(loop));
    const estimate = findAtLoop(player.winEstimates, loop) ?? player.winEstimates[0];
    setText(this.winChance, estimate ? `${formatPercent(estimate.win_probability)} to win` : "");
    this.renderComposition(loop);
  }

  /** In a game of one player it includes the enemy's units. In a 1v1 it omits workers, which have a statistic. */
  renderComposition(loop) {
    const { replay, player } = this;
    replay.seek(loop);
    if (this.frameUnits === replay.units) return;
    this.frameUnits = replay.units;
    const isListed = ({ style, owner }) =>
      style.is_round &&
      (replay.isDuel ? owner === player.id && style.category !== "worker" : owner) &&
      !UNLISTED_UNITS.test(style.name);
    const units = replay.units.filter(isListed);
    const key = units.map((unit) => unit.unitType).join();
    if (key === this.compositionKey) return;
    this.compositionKey = key;
    this.composition.replaceChildren(
      ...[1, 2].flatMap((owner) =>
        createUnitCounts(
          replay,
          units.filter((unit) => unit.owner === owner),
        ),
      ),
    );
    this.composition.classList.remove("compact");
    this.composition.classList.toggle("compact", this.composition.scrollWidth > this.composition.clientWidth);
  }
}
