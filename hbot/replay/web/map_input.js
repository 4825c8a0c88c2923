// The mouse and touch gestures on the map: hover, tap, drag, pinch and wheel.

const MAX_TAP_MOVEMENT = 6; // In pixels.
const ZOOM_STEP = 1.3;

function addMapListeners(map) {
  const { canvas, camera } = map;
  const pointers = new Map(); // The pressed ones' positions, by pointer id.
  const getPosition = (event) => ({ x: event.offsetX, y: event.offsetY });
  let movement = 0;

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    movement = pointers.size ? Infinity : 0;
    pointers.set(event.pointerId, getPosition(event));
  });
  canvas.addEventListener("pointermove", (event) => {
    const [position, previous] = [getPosition(event), pointers.get(event.pointerId)];
    map.pointer = event.pointerType === "mouse" && !previous ? position : null;
    if (!previous) return map.render();
    pointers.set(event.pointerId, position);
    movement += getDistance(position, previous);
    if (movement <= MAX_TAP_MOVEMENT) return;
    const other = [...pointers.values()].find((pointer) => pointer !== position);
    map.moveCamera(() => {
      if (other) camera.zoomBy(getDistance(position, other) / (getDistance(previous, other) || 1), other.x, other.y);
      else if (camera.zoom > 1) camera.panBy(previous.x - position.x, previous.y - position.y);
    });
  });
  canvas.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && movement <= MAX_TAP_MOVEMENT)
      map.selectUnitAt(getPosition(event), event.pointerType);
  });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("pointerleave", () => {
    map.pointer = null;
    map.render();
  });
  canvas.addEventListener("dblclick", () => map.showOverview());
  const handleWheel = (event) => {
    if (event.deltaY === 0 || (event.deltaY > 0 && camera.zoom === 1)) return; // The wheel then scrolls the page.
    event.preventDefault();
    const stepCount = event.deltaMode ? Math.sign(event.deltaY) : clamp(event.deltaY / 100, -1, 1);
    map.moveCamera(() => camera.zoomBy(ZOOM_STEP ** -stepCount, event.offsetX, event.offsetY));
  };
  canvas.addEventListener("wheel", handleWheel, { passive: false });

  getElement("zoom-in").addEventListener("click", () => map.moveCamera(() => camera.zoomBy(ZOOM_STEP)));
  getElement("zoom-out").addEventListener("click", () => map.moveCamera(() => camera.zoomBy(1 / ZOOM_STEP)));
  getElement("zoom-reset").addEventListener("click", () => map.showOverview());
  for (const id of ["follow", "show-orders", "show-mask", "fog"])
    getElement(id).addEventListener("change", () => map.update(map.loop));
}
