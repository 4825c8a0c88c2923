// The map view: it positions the camera, draws the layers in order, and holds the selected unit.

const HIT_TOLERANCES = { mouse: 5, touch: 16 }; // In pixels.
const MAX_UNIT_RADIUS = 7; // In cells, for culling.

class MapView {
  constructor(replay) {
    Object.assign(this, { replay, canvas: getElement("map"), camera: new Camera(replay.playableArea), loop: 0 });
    this.canvas.getContext("2d", { alpha: false }); // An opaque canvas is faster to composite.
    this.terrain = new TerrainLayer(replay);
    this.minimap = new Minimap(replay, this.terrain, (position) =>
      this.moveCamera(() =>
        this.camera.setView(
          this.camera.zoom > 1 ? { ...position, zoom: this.camera.zoom } : this.camera.getCloseView(position),
        ),
      ),
    );
    getElement("mask-toggle").hidden = !replay.players.some((player) => player.masks.length);
    getElement("follow-toggle").hidden = !replay.battles.length;
    getElement("follow").checked = replay.battles.length > 0;
    getElement("show-orders").checked = !replay.isDuel;
    getElement("fog-selector").hidden = !replay.hasFog;
    if (replay.hasFog) getElement("fog").append(...replay.players.map(({ name, id }) => new Option(name, id)));
    addMapListeners(this);
    new ResizeObserver(([{ contentRect }]) => {
      this.camera.setSize(contentRect.width, contentRect.height);
      this.update(this.loop);
    }).observe(this.canvas);
  }

  /** `seconds` is the real time since the previous animation frame. After a seek, the camera jumps. */
  update(loop, seconds = Infinity, hasMinimap = true) {
    const { replay, camera } = this;
    this.loop = loop;
    this.battle = selectBattle(replay, loop, this.preferredBattle);
    if (this.battle !== this.preferredBattle) this.preferredBattle = undefined;
    if (getElement("follow").checked) {
      camera.approachView(
        this.battle ? camera.getCloseView(getBattleCenter(replay, this.battle, loop)) : camera.getOverview(),
        seconds,
      );
    }
    this.render(hasMinimap);
  }

  /** Call `changeView`, and stop following battles. */
  moveCamera(changeView) {
    getElement("follow").checked = false;
    changeView();
    this.render();
  }

  showOverview() {
    this.moveCamera(() => this.camera.setView(this.camera.getOverview()));
  }

  /** From the next update, follow `battle` even if a more costly one is in progress. */
  followBattle(battle) {
    this.preferredBattle = battle;
    getElement("follow").checked = true;
  }

  selectUnit(id) {
    this.selectedId = id;
    this.render();
  }

  selectUnitAt({ x, y }, pointerType) {
    const tolerance = (HIT_TOLERANCES[pointerType] ?? HIT_TOLERANCES.touch) / this.camera.cellSize;
    this.selectUnit(findUnitAt(this.units, this.camera.toCells(x, y), tolerance)?.id);
  }

  /** Select the next (`direction` 1) or previous (-1) unit in view, in order of distance from the center. */
  cycleSelection(direction) {
    const { camera } = this;
    const units = this.units.filter((unit) => camera.isInView(unit, 0));
    units.sort((a, b) => a.isNeutral - b.isNeutral || getDistance(a, camera) - getDistance(b, camera));
    const index = units.findIndex((unit) => unit.id === this.selectedId);
    this.selectUnit(units.at((index < 0 ? Math.min(direction, 0) : index + direction) % units.length)?.id);
  }

  render(hasMinimap = true) {
    const { replay, camera, loop, terrain } = this;
    const { context } = resetCanvas(this.canvas, camera.width, camera.height);
    const [fog, unitsById] = [new Fog(replay, Number(getElement("fog").value)), replay.getUnits(loop)];
    const knownUnits = [...unitsById.values()]
      .filter((unit) => fog.isKnown(unit))
      .sort((a, b) => getLayer(a) - getLayer(b));
    const units = (this.units = knownUnits.filter((unit) => camera.isInView(unit, MAX_UNIT_RADIUS)));
    const effects = replay.getEffects().filter((effect) => effect.owner === fog.playerId || fog.isInSight(effect));
    const findUnit = (id) => unitsById.get(id) ?? replay.getLastKnownUnit(id);
    const [unitLayer, combatLayer] = [
      new UnitLayer(context, camera, fog),
      new CombatLayer(context, camera, fog, replay, loop, findUnit),
    ];
    const isOnGround = (unit) => getLayer(unit) < 2;

    context.fillStyle = replay.payload.colors.background;
    context.fillRect(0, 0, camera.width, camera.height);
    terrain.drawGround(context, camera, fog.playerId);
    for (const unit of units) if (isOnGround(unit)) unitLayer.drawUnit(unit);
    for (const [mask, opacity] of replay.players.map((player) => player.getMask(loop))) {
      if (mask && opacity > 0 && getElement("show-mask").checked) terrain.drawMask(context, camera, mask, opacity);
    }
    combatLayer.drawRemains();
    for (const unit of getElement("show-orders").checked
      ? knownUnits
      : knownUnits.filter(({ id }) => id === this.selectedId)) {
      const target = unitsById.get(unit.targetId) ?? unit.targetPoint;
      if (target && fog.hasOrders(unit)) unitLayer.drawOrder(unit, target);
    }
    for (const unit of units) if (!isOnGround(unit)) unitLayer.drawUnit(unit);
    combatLayer.drawEffects(effects);
    combatLayer.drawCasts(units);
    combatLayer.drawShots();
    combatLayer.drawExplosions();
    for (const unit of units) unitLayer.drawBars(unit);

    this.renderSelection(unitLayer, fog, unitsById);
    this.renderTooltip(fog, effects);
    if (hasMinimap) this.minimap.render(camera, fog, knownUnits, loop);
    this.canvas.classList.toggle("zoomed", camera.zoom > 1);
  }

  renderSelection(unitLayer, fog, unitsById) {
    const [{ replay, selectedId }, details] = [this, getElement("unit-details")];
    details.hidden = !selectedId;
    if (!selectedId) return;
    const unit = unitsById.get(selectedId) ?? replay.getLastKnownUnit(selectedId);
    const isKnown = unit && fog.isKnown(unit);
    if (isKnown) unitLayer.drawRing(unit, GLYPH_COLORS.white, 2);
    const isPresent = isKnown && unitsById.has(selectedId);
    setText(
      details,
      isPresent ? describeUnit(replay, fog, unit) : describeAbsentUnit(replay, fog, selectedId, unit, this.loop),
    );
  }

  renderTooltip(fog, effects) {
    const [{ camera, pointer }, tooltip] = [this, getElement("tooltip")];
    const point = pointer && camera.toCells(pointer.x, pointer.y);
    const unit = point && findUnitAt(this.units, point, HIT_TOLERANCES.mouse / camera.cellSize);
    const effect = point && effects.find((entry) => getDistance(entry, point) <= entry.radius);
    tooltip.hidden = !unit && !effect;
    if (tooltip.hidden) return;
    setText(tooltip, unit ? describeUnit(this.replay, fog, unit) : effect.name);
    tooltip.style.left = `${Math.min(pointer.x + 14, camera.width - tooltip.offsetWidth)}px`;
    tooltip.style.top = `${Math.min(pointer.y + 14, camera.height - tooltip.offsetHeight)}px`;
  }
}
