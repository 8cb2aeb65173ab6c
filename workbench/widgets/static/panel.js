// Shows the HTML that Python renders, and sends actions back. See panel.py.

// Each is called once for a widget, and gives a function to call after every update.
const extensions = [];
const UPLOAD_PART_BYTES = 2_000_000;

const isField = (node) => node.matches("input, textarea, select");
const valueOf = (field) => (field.type === "checkbox" ? (field.checked ? "on" : "") : field.value);

// The page is patched, never replaced, so focus, scrolling and a half-finished click survive an update.
function patch(node, wanted) {
  const fresh = [...wanted.childNodes];
  const keys = new Set(fresh.map((child) => child.dataset?.key));
  for (const child of [...node.children]) if (child.dataset.key && !keys.has(child.dataset.key)) child.remove();
  const keyed = new Map([...node.children].reverse().map((child) => [child.dataset.key, child]));
  fresh.forEach((child, position) => {
    const key = child.dataset?.key;
    // What stands before a keyed element steps aside, since moving the element itself would cost it its focus.
    const kept = key && keyed.get(key);
    while (kept && node.childNodes[position] !== kept) node.append(node.childNodes[position]);
    keyed.delete(key);
    const current = node.childNodes[position];
    if (!current) node.append(child);
    else if (current.dataset?.key !== key) current.before(child);
    else if (current.nodeName !== child.nodeName) current.replaceWith(child);
    else if (child.nodeType !== Node.ELEMENT_NODE) current.nodeValue = child.nodeValue;
    else patchElement(current, child);
  });
  while (node.childNodes.length > fresh.length) node.lastChild.remove();
}

function patchElement(node, wanted) {
  // An element with `data-keep` holds state of its own, and is replaced only when that value changes.
  if (node.hasAttribute("data-keep") || wanted.hasAttribute("data-keep")) {
    if (node.dataset.keep === wanted.dataset.keep) return;
    const hadFocus = document.activeElement === node;
    node.replaceWith(wanted);
    if (hadFocus) wanted.focus();
    return;
  }
  const keepsOwn = (name) => name === "open" && node.matches("details");
  const [value, checked] = [wanted.value, wanted.checked];
  const changed = node.tagName === "SELECT" || node.defaultValue !== wanted.defaultValue;
  const typed = node.value;
  for (const { name } of [...node.attributes]) if (!wanted.hasAttribute(name) && !keepsOwn(name)) node.removeAttribute(name);
  for (const { name, value } of wanted.attributes) if (node.getAttribute(name) !== value && !keepsOwn(name)) node.setAttribute(name, value);
  if (!node.hasAttribute("data-stream")) patch(node, wanted);
  if (!isField(node)) return;
  if (node.type === "checkbox") node.checked = checked;
  else if (node.unsent) node.value = typed;
  else if (changed) node.value = value;
}

function render({ model, el }) {
  const root = el.appendChild(document.createElement("div"));
  root.className = "wb";
  // Otherwise JupyterLab reads a key pressed on a button or a list as a notebook command.
  root.dataset.lmSuppressShortcuts = "true";

  const showStream = () => {
    for (const place of root.querySelectorAll("[data-stream]")) {
      place.textContent = model.get("stream");
      place.scrollTop = place.scrollHeight;
    }
  };
  const mirror = (field) => {
    const copy = field.parentElement.querySelector("[data-mirror]");
    if (copy && copy.textContent !== `${field.value}\n`) copy.textContent = `${field.value}\n`;
  };
  const show = () => {
    const wanted = document.createElement("template");
    wanted.innerHTML = model.get("html");
    const known = new Set(root.querySelectorAll("[data-reveal]"));
    const { top, bottom } = root.getBoundingClientRect();
    const isInView = root.hasChildNodes() && bottom > 0 && top < window.innerHeight;
    patch(root, wanted.content);
    // A tall widget's message can be a screen away from the button that caused it.
    if (isInView) [...root.querySelectorAll("[data-reveal]")].find((each) => !known.has(each))?.scrollIntoView({ block: "nearest" });
    root.querySelectorAll("textarea").forEach(mirror);
    showStream();
    updates.forEach((update) => update());
  };
  const send = (action, source) => {
    const fields = {};
    for (const field of root.querySelectorAll("[name]")) {
      fields[field.name] = valueOf(field);
      field.unsent = false;
    }
    model.send({ action, argument: source.dataset.argument ?? "", fields });
    if ("clears" in source.dataset) source.value = "";
  };

  const upload = async (input) => {
    const [file] = input.files;
    for (let start = 0; file && (start === 0 || start < file.size); start += UPLOAD_PART_BYTES) {
      const reader = new FileReader();
      await new Promise((loaded) => Object.assign(reader, { onload: loaded }).readAsDataURL(file.slice(start, start + UPLOAD_PART_BYTES)));
      const part = reader.result.split("base64,")[1] ?? "";
      model.send({ action: "upload", argument: String(start), fields: { name: file.name, size: String(file.size), part } });
      if (file.size > input.dataset.most) break; // Python says why
    }
    input.value = "";
  };
  const updates = extensions.map((extend) => extend({ root, model, send }));

  root.addEventListener("click", ({ target }) => {
    const source = target.closest("[data-action]");
    if (source && !isField(source) && source.ariaDisabled !== "true") send(source.dataset.action, source);
  });
  root.addEventListener("change", ({ target }) => (target.type === "file" ? upload(target) : target.dataset.action && send(target.dataset.action, target)));
  root.addEventListener("input", ({ target }) => {
    target.unsent = target.tagName !== "SELECT" && target.type !== "file";
    mirror(target);
  });
  root.addEventListener("keydown", (event) => {
    const { enter, controlEnter } = event.target.dataset;
    const action = event.ctrlKey || event.metaKey ? (controlEnter ?? enter) : enter;
    if (event.key === "Enter" && action && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      send(action, event.target);
    }
  });
  // In command mode JupyterLab would open its cell menu in place of the browser's own, which has Paste.
  root.dataset.jpSuppressContextMenu = "true";

  model.on("change:html", show);
  model.on("change:stream", showStream);
  show();
  return () => {
    model.off("change:html", show);
    model.off("change:stream", showStream);
  };
}

export default { render };
