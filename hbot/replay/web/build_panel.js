// The build order and the supply blocks of all observed players, in order of time.

class BuildPanel {
  constructor(replay, seek) {
    const listEntries = (key) =>
      sortByLoop(replay.players.flatMap((player) => player[key].map((entry) => ({ ...entry, player }))));
    const createLabel = ({ player }, text) => createName(...(replay.isDuel ? [createSwatch(player.color)] : []), text);
    const createBuildCells = (entry) => [
      createLabel(entry, entry.number > 1 ? `${entry.name} \u00d7${entry.number}` : entry.name),
      Object.assign(createElement("span", "quiet", String(entry.supply)), { title: "Supply used" }),
    ];
    const createBlockCells = (entry) => [
      createLabel(entry, `Blocked at ${entry.player.getStats(entry.loop).supply_cap} supply`),
      createElement("span", "quiet", `${Math.ceil((entry.endLoop - entry.loop) / replay.loopsPerSecond)} s`),
    ];
    const [buildOrder, supplyBlocks] = [listEntries("buildOrder"), listEntries("supplyBlocks")];
    getElement("build-panel").hidden = !replay.hasEconomy && !buildOrder.length;
    getElement("supply-blocks-tab").append(` (${supplyBlocks.length})`);
    const seekToEntry = (entry) => seek(entry.loop);
    this.lists = [
      new SeekList(replay, getElement("build-order"), buildOrder, createBuildCells, seekToEntry),
      new SeekList(replay, getElement("supply-blocks"), supplyBlocks, createBlockCells, seekToEntry),
    ];
    for (const list of this.lists)
      getElement(`${list.element.id}-tab`).addEventListener("click", () => this.showList(list));
  }

  showList(selectedList) {
    for (const { element } of this.lists) {
      element.hidden = element !== selectedList.element;
      getElement(`${element.id}-tab`).ariaPressed = !element.hidden;
    }
  }

  render(loop) {
    for (const list of this.lists) list.render(loop);
  }
}
