// Follows panel.js. Zooming and panning, and the trees of trees.html, which need no word from Python.

// Drag, Ctrl and the wheel, a pinch, or the keys change `surface.view`; then `surface.redraw` is called.
function movable(root, selector, reset, redraw) {
  const zoom = (surface, factor, x = surface.clientWidth / 2, y = surface.clientHeight / 2) => {
    const view = surface.view;
    const by = Math.min(400, Math.max(0.1, view.scale * factor)) / view.scale;
    surface.view = { scale: view.scale * by, x: x - (x - view.x) * by, y: y - (y - view.y) * by, moved: true };
  };
  const pan = (surface, x, y) => (surface.view = { ...surface.view, x: surface.view.x + x, y: surface.view.y + y, moved: true });
  const commands = {
    "+": (surface) => zoom(surface, 1.4), "=": (surface) => zoom(surface, 1.4), "-": (surface) => zoom(surface, 1 / 1.4), 0: reset,
    ArrowLeft: (surface) => pan(surface, 40, 0), ArrowRight: (surface) => pan(surface, -40, 0),
    ArrowUp: (surface) => pan(surface, 0, 40), ArrowDown: (surface) => pan(surface, 0, -40),
  };
  const listen = (type, handle) => root.addEventListener(type, (event) => {
    const surface = event.target.closest(selector);
    if (surface && handle(surface, event) !== false) redraw(surface);
  }, { passive: false });

  listen("wheel", (surface, event) => {
    if (!event.ctrlKey && !event.metaKey) return false; // a plain wheel scrolls the notebook
    event.preventDefault();
    const box = surface.getBoundingClientRect();
    zoom(surface, Math.exp(-Math.max(-60, Math.min(60, event.deltaY)) / 150), event.clientX - box.left, event.clientY - box.top);
  });
  listen("pointerdown", (surface, event) => {
    surface.grip = [event.clientX, event.clientY];
    return (surface.wasDragged = false);
  });
  listen("pointermove", (surface, event) => {
    if (!event.buttons || !surface.grip) return false;
    const [x, y] = [event.clientX - surface.grip[0], event.clientY - surface.grip[1]];
    if (!surface.wasDragged && Math.hypot(x, y) < 4) return false;
    surface.setPointerCapture(event.pointerId);
    [surface.grip, surface.wasDragged] = [[event.clientX, event.clientY], true];
    pan(surface, x, y);
  });
  listen("pointerup", (surface) => (surface.grip = false));
  listen("click", (surface, event) => (commands[event.target.dataset.zoom] ?? (() => false))(surface));
  listen("keydown", (surface, event) => {
    if (!commands[event.key] || event.ctrlKey || event.metaKey) return false;
    event.preventDefault();
    commands[event.key](surface);
  });
  const sizes = new ResizeObserver((entries) => entries.forEach(({ target }) => {
    if (!target.view?.moved) reset(target);
    redraw(target);
  }));
  return () => root.querySelectorAll(selector).forEach((surface) => (surface.view ? redraw(surface) : sizes.observe(surface)));
}

extensions.push(({ root }) => {
  const fit = (surface) => {
    const { width, height } = surface.dataset;
    const scale = Math.min(1, surface.clientWidth / width, surface.clientHeight / height);
    surface.view = { scale, x: 0, y: (surface.clientHeight - height * scale) / 2 };
  };
  const place = (surface) => {
    const { x, y, scale } = surface.view;
    surface.querySelector("svg > g").setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  };
  const pick = ({ target }) => {
    const node = target.closest(".wb-node");
    if (!node) return;
    const tree = node.closest(".wb-tree");
    tree.querySelector(".wb-picked")?.classList.remove("wb-picked");
    node.classList.add("wb-picked");
    const [first, end] = node.dataset.span.split(" ").map(Number);
    // Pieces alternate between a lexeme and the space after it.
    tree.querySelectorAll("pre > span").forEach((piece, at) => piece.classList.toggle("wb-spanned", at >= 2 * first && at < 2 * end - 1));
  };
  root.addEventListener("click", pick);
  root.addEventListener("focusin", pick);
  return movable(root, ".wb-tree .wb-surface", fit, place);
});
