// The whole playable area, with a dot for each unit, recent deaths and the camera's rectangle.

class Minimap {
  /** `moveCamera` takes a position in cells. */
  constructor(replay, terrain, moveCamera) {
    const [left, bottom, right, top] = replay.playableArea;
    Object.assign(this, { replay, terrain, canvas: getElement("minimap"), camera: new Camera(replay.playableArea) });
    this.canvas.style.aspectRatio = clamp((right - left) / (top - bottom), 0.5, 2);
    addDragListener(this.canvas, (x, y) => moveCamera(this.camera.toCells(x, y)));
    new ResizeObserver(([{ contentRect }]) => this.camera.setSize(contentRect.width, contentRect.height)).observe(
      this.canvas,
    );
  }

  /** It is hidden while the whole map is in view, unless there is room beside a 1v1's map. */
  render(mainCamera, fog, units, loop) {
    const [{ camera, canvas, replay }, [left]] = [this, this.replay.playableArea];
    const hasRoom = replay.isDuel && mainCamera.toX(left) > 150;
    const wasHidden = canvas.hidden;
    canvas.hidden = mainCamera.zoom < 1.1 && !hasRoom;
    if (canvas.hidden) return;
    if (wasHidden) camera.setSize(canvas.clientWidth, canvas.clientHeight);
    const { context } = resetCanvas(canvas, camera.width, camera.height);
    context.fillStyle = replay.payload.colors.background;
    context.fillRect(0, 0, camera.width, camera.height);
    this.terrain.drawGround(context, camera, fog.playerId);
    for (const { x, y, style, color } of units) {
      const size = Math.max(style.width * camera.cellSize, 2);
      context.fillStyle = color;
      context.fillRect(camera.toX(x) - size / 2, camera.toY(y) - size / 2, size, size);
    }
    context.strokeStyle = GLYPH_COLORS.gold;
    for (const battle of replay.battles) {
      const death = battle.loop <= loop && findAtLoop(battle.deaths, loop);
      if (!death || loop - death.loop > DEATH_LOOPS.total || !fog.isInSight(death)) continue;
      context.beginPath();
      context.arc(camera.toX(death.x), camera.toY(death.y), 5, 0, 2 * Math.PI);
      context.stroke();
    }
    const [corner, scale] = [mainCamera.toCells(0, 0), camera.cellSize / mainCamera.cellSize];
    context.strokeStyle = GLYPH_COLORS.white;
    context.strokeRect(camera.toX(corner.x), camera.toY(corner.y), mainCamera.width * scale, mainCamera.height * scale);
  }
}
