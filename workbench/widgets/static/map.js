// Follows trees.js. The explorer's map, on a canvas, since thousands of SVG nodes would crawl.

extensions.push(({ root, model, send }) => {
  const MARGIN = 26;
  const colour = (cluster) => `hsl(${(cluster * 137.5) % 360} 62% 52%)`;
  const marksOf = (surface) => JSON.parse(surface.parentElement.dataset.marks);
  // The pool lies between 0 and 1 each way. The map widens for a typed query that lies outside it.
  const projection = (surface) => {
    const { x, y, scale } = surface.view;
    const [width, height] = [surface.clientWidth - 2 * MARGIN, surface.clientHeight - 2 * MARGIN];
    const typed = marksOf(surface).typed ?? [0, 0];
    const [low, high] = [typed.map((value) => Math.min(0, value)), typed.map((value) => Math.max(1, value))];
    const share = (value, way) => (value - low[way]) / (high[way] - low[way]);
    return (across, up) => [x + (MARGIN + share(across, 0) * width) * scale, y + (MARGIN + (1 - share(up, 1)) * height) * scale];
  };
  // When the map has been moved away from the star, it waits at the edge with an arrow toward its place.
  const placeStar = (surface, place) => {
    const star = surface.querySelector(".wb-star");
    star.hidden = !place;
    if (!place) return;
    const within = (value, size) => Math.min(size - MARGIN + 1, Math.max(MARGIN - 1, value));
    const [x, y] = [within(place[0], surface.clientWidth), within(place[1], surface.clientHeight)];
    const arrow = ["↖↑↗", "← →", "↙↓↘"][Math.sign(place[1] - y) + 1][Math.sign(place[0] - x) + 1];
    star.textContent = `★${arrow}`.trim();
    Object.assign(star.style, { left: `${x}px`, top: `${y}px` });
  };

  const draw = (surface) => {
    const points = model.get("points");
    const canvas = surface.querySelector("canvas");
    if (!points.x || !surface.clientWidth) return;
    [canvas.width, canvas.height] = [surface.clientWidth * devicePixelRatio, surface.clientHeight * devicePixelRatio];
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const { color: ink, backgroundColor: ground } = getComputedStyle(root);
    const at = projection(surface);
    const radius = Math.min(5, Math.max(1.6, 36 / Math.sqrt(points.x.length)) * Math.sqrt(surface.view.scale));
    pen.globalAlpha = 0.8;
    let cluster;
    for (let each = 0; each < points.x.length; each++) {
      const [x, y] = at(points.x[each], points.y[each]);
      if (x < -5 || y < -5 || x > surface.clientWidth + 5 || y > surface.clientHeight + 5) continue;
      if (cluster !== points.cluster[each]) pen.fillStyle = colour((cluster = points.cluster[each]));
      if (radius < 2.5) {
        pen.fillRect(x - 1.4, y - 1.4, 2.8, 2.8); // looks the same at this size, and is far quicker
        continue;
      }
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
    Object.assign(pen, { globalAlpha: 1, textBaseline: "middle", textAlign: "center", lineJoin: "round" });
    const write = (text, [x, y], font) => {
      Object.assign(pen, { font, fillStyle: ink, strokeStyle: ground, lineWidth: 3 });
      pen.strokeText(text, x, y);
      pen.fillText(text, x, y);
    };
    points.centres.forEach((centre, each) => write(each + 1, at(...centre).map((v, way) => v + (way ? -11 : 11)), "600 11px sans-serif"));
    const marks = marksOf(surface);
    const placeOf = (position) => {
      const each = points.position.indexOf(position);
      return each < 0 ? [-99, -99] : at(points.x[each], points.y[each]);
    };
    Object.assign(pen, { strokeStyle: ink, lineWidth: 1.5 });
    for (const position of marks.neighbours) {
      pen.beginPath();
      pen.arc(...placeOf(position), 11, 0, 2 * Math.PI);
      pen.stroke();
    }
    if (marks.opened !== null) pen.strokeRect(...placeOf(marks.opened).map((value) => value - 8), 16, 16);
    placeStar(surface, marks.typed && at(...marks.typed));
  };

  const pointAt = (event) => {
    const surface = event.target.closest(".wb-map .wb-surface");
    if (!surface?.view || event.target.matches("button")) return -1;
    const [points, at, box] = [model.get("points"), projection(surface), surface.getBoundingClientRect()];
    let [nearest, least] = [-1, 14];
    for (let each = 0; each < points.x.length; each++) {
      const [x, y] = at(points.x[each], points.y[each]);
      const distance = Math.hypot(box.left + x - event.clientX, box.top + y - event.clientY);
      if (distance < least) [nearest, least] = [each, distance];
    }
    return nearest;
  };
  const hover = (event) => {
    const tip = root.querySelector(".wb-tip");
    if (!tip) return;
    const each = event.buttons || event.type === "pointerleave" ? -1 : pointAt(event);
    tip.hidden = each < 0;
    if (each < 0) return;
    const [points, box] = [model.get("points"), tip.parentElement.getBoundingClientRect()];
    tip.textContent = `#${points.position[each]} · cluster ${points.cluster[each]}\n${points.sql[each]}`;
    const below = event.clientY - box.top + 14;
    tip.style.left = `${Math.max(0, Math.min(event.clientX - box.left + 10, box.width - tip.offsetWidth - 4))}px`;
    tip.style.top = `${below + tip.offsetHeight > box.height ? below - tip.offsetHeight - 28 : below}px`;
  };
  root.addEventListener("pointermove", hover);
  root.addEventListener("pointerleave", hover);
  root.addEventListener("click", (event) => {
    const each = pointAt(event);
    if (each >= 0 && event.detail < 2 && !event.target.closest(".wb-surface").wasDragged) send("open", String(model.get("points").position[each]));
  });

  const update = movable(root, ".wb-map .wb-surface", (surface) => (surface.view = { x: 0, y: 0, scale: 1 }), draw);
  model.on("change:points", update);
  new MutationObserver(() => requestAnimationFrame(update)).observe(document.body, { attributeFilter: ["data-jp-theme-name"] });
  return update;
});
