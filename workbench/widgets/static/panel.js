// Follows patch.js. Shows the HTML that Python renders, and sends back what is typed and clicked. See panel.py.

// Each is called once for a view, and may give a function to call after every update.
const extensions = [];
const UPLOAD_PART_BYTES = 2_000_000;
const TYPING_PAUSE_MS = 200;
const PATIENCE_MS = 3000;
const DISCONNECTED = "Disconnected: the kernel was restarted or shut down, so nothing you do here is saved. Copy any text that you need, then run this cell again.";
const UNANSWERED = "The kernel has not answered yet. It may be busy with a cell. What you last did here is not saved until it does.";

function render({ model, el }) {
  const leaving = new AbortController();
  const { signal } = leaving;
  const root = el.appendChild(document.createElement("div"));
  root.className = "wb";
  root.innerHTML = '<p class="wb-note wb-bad wb-link" hidden></p><div></div>';
  const [banner, page] = root.children;
  // Otherwise JupyterLab reads a key pressed on a button as a notebook command, and hides the browser's Paste.
  Object.assign(root.dataset, { lmSuppressShortcuts: "true", jpSuppressContextMenu: "true" });

  const view = Math.random().toString(36).slice(2);
  const unsent = new Map(); // a field's name, and its value
  const sentIn = new Map(); // a field's or a click's name, and the number of the last message that held it
  let [sent, pause, patience, isLate, isGone] = [0, 0, 0, false, false];
  const seen = () => model.get("_seen")[view] ?? 0;
  const isUnderWay = (name) => (sentIn.get(name) ?? 0) > seen();
  const isAhead = ({ name }) => unsent.has(name) || isUnderWay(name);

  const showLink = () => {
    const problem = isGone ? DISCONNECTED : isLate && sent > seen() ? UNANSWERED : "";
    if (banner.textContent !== problem) Object.assign(banner, { textContent: problem, hidden: !problem, role: problem ? "alert" : null });
    root.classList.toggle("wb-gone", isGone);
    // Python's word that a field is saved holds only for the text that it has heard of.
    for (const mark of root.querySelectorAll("[data-saved]")) {
      if (isAhead({ name: mark.dataset.saved })) mark.textContent = problem ? " · not stored: no kernel answers" : " · saving…";
    }
  };
  const showStream = () => {
    for (const place of root.querySelectorAll("[data-stream]")) {
      const text = model.get("stream")[place.dataset.stream] ?? "";
      if (place.textContent !== text) Object.assign(place, { textContent: text, scrollTop: 1e9 });
    }
  };
  const show = () => {
    const wanted = document.createElement("template");
    wanted.innerHTML = model.get("html");
    const known = new Set(root.querySelectorAll("[data-reveal]"));
    const { top, bottom } = root.getBoundingClientRect();
    const isInView = page.hasChildNodes() && bottom > 0 && top < window.innerHeight;
    patch(page, wanted.content, isAhead);
    // A tall widget's message can be a screen away from the button that caused it.
    const news = [...root.querySelectorAll("[data-reveal]")].find((each) => !known.has(each));
    for (let fold = news?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    if (isInView) news?.scrollIntoView({ block: "nearest" });
    isLate &&= sent > seen();
    showLink();
    showStream();
    updates.forEach((update) => update?.());
  };

  const send = (action = "", argument = "") => {
    clearTimeout(pause);
    if (isGone) return action && banner.scrollIntoView({ block: "nearest" });
    if (sent === seen()) {
      clearTimeout(patience);
      patience = setTimeout(() => ((isLate = sent > seen()), showLink()), PATIENCE_MS);
    }
    sent += 1;
    for (const name of unsent.keys()) sentIn.set(name, sent);
    model.send({ view, number: sent, action, argument, fields: Object.fromEntries(unsent) });
    unsent.clear();
  };
  const sendTyped = () => unsent.size && send();
  // Pressing again before the kernel has answered is impatience, unless the button is one to press many times.
  const press = (action, source) => {
    const { argument = "", repeats } = source.dataset;
    const name = `press ${action} ${argument}`;
    if (!isGone && isUnderWay(name) && !unsent.size && repeats === undefined) return;
    send(action, argument);
    if (isGone) return;
    sentIn.set(name, sent);
    // Emptied at once, so that what is typed next stands alone. If Python refuses the text, it draws it again.
    const emptied = "clears" in source.dataset && root.querySelector(`[name="${source.dataset.clears}"]`);
    if (emptied) (emptied.value = ""), sentIn.set(emptied.name, sent);
  };
  const upload = async (input) => {
    const [file] = input.files;
    for (let start = 0; file && (start === 0 || start < file.size); start += UPLOAD_PART_BYTES) {
      const reader = new FileReader();
      await new Promise((loaded) => Object.assign(reader, { onload: loaded }).readAsDataURL(file.slice(start, start + UPLOAD_PART_BYTES)));
      send("upload", JSON.stringify({ name: file.name, size: file.size, start, part: reader.result.split("base64,")[1] ?? "" }));
      if (file.size > input.dataset.most) break; // Python says why
    }
    input.value = "";
  };
  const updates = extensions.map((extend) => extend({ root, model, send, signal }));

  root.addEventListener("click", ({ target, detail }) => {
    const source = target.closest("[data-action]");
    if (!source || isField(source) || source.ariaDisabled === "true") return;
    // A double click acts once, also where its first click has put another button under the pointer.
    if (detail < 2 || (detail > 2 && "repeats" in source.dataset)) press(source.dataset.action, source);
  });
  root.addEventListener("input", ({ target }) => {
    if (!target.name) return;
    unsent.set(target.name, target.type === "checkbox" ? (target.checked ? "on" : "") : target.value);
    clearTimeout(pause);
    pause = setTimeout(sendTyped, TYPING_PAUSE_MS);
    showLink();
  });
  root.addEventListener("change", ({ target }) => {
    if (target.type === "file") upload(target);
    else if (target.dataset.action) press(target.dataset.action, target);
    else sendTyped();
  });
  root.addEventListener("keydown", (event) => {
    if (event.key === "s" && (event.ctrlKey || event.metaKey)) {
      delete root.dataset.lmSuppressShortcuts; // this one key is JupyterLab's, and saves the notebook
      setTimeout(() => (root.dataset.lmSuppressShortcuts = "true"));
    }
    if (event.key !== "Enter" || event.defaultPrevented || event.isComposing) return;
    const { enter, controlEnter, repeats } = event.target.dataset;
    const action = event.shiftKey ? undefined : event.ctrlKey || event.metaKey ? (controlEnter ?? enter) : enter;
    if (action !== undefined || (event.repeat && event.target.matches("button") && repeats === undefined)) event.preventDefault();
    if (action !== undefined && !event.repeat) press(action, event.target);
  });
  // JupyterLab cancels any line break within a cell, which it takes for its own Shift+Enter.
  root.addEventListener("beforeinput", (event) => event.inputType === "insertLineBreak" && event.stopPropagation(), { capture: true });
  window.addEventListener("beforeunload", sendTyped, { signal });

  const disconnect = () => ((isGone = true), showLink());
  const followKernel = (_, status) => ["starting", "restarting", "autorestarting", "terminating", "dead"].includes(status) && disconnect();
  const kernel = model.widget_manager?.kernel;
  kernel?.statusChanged.connect(followKernel);
  kernel?.disposed.connect(disconnect);
  model.on("comm:close", disconnect);

  // While a button is held down the page stays still, or the button could move from under the pointer.
  let [isDue, isHeld] = [false, false];
  const showIfDue = () => isDue && !isHeld && ((isDue = false), show());
  const showSoon = () => ((isDue = true), queueMicrotask(showIfDue));
  root.addEventListener("pointerdown", ({ target, button }) => (isHeld = !button && !!target.closest("button, summary, [type=checkbox]")));
  for (const type of ["pointerup", "pointercancel", "keydown"]) window.addEventListener(type, () => setTimeout(() => ((isHeld = false), showIfDue())), { signal, capture: true });
  model.on("change:html", showSoon);
  model.on("change:_seen", showSoon);
  model.on("change:stream", showStream);
  show();
  return () => {
    sendTyped();
    leaving.abort();
    model.off("change:html", showSoon);
    model.off("change:_seen", showSoon);
    model.off("change:stream", showStream);
    kernel?.statusChanged.disconnect(followKernel);
    kernel?.disposed.disconnect(disconnect);
  };
}

export default { render };
