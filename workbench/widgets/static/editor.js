// Follows panel.js. The SQL editor: colours under a transparent text area, and a list of names at the caret.

const KEYWORDS = new Set(`all and as asc between by case cast collate cross desc distinct else end escape except exists filter from full
  group having ilike in inner intersect is join left like limit natural not null nulls offset on or order outer over partition
  recursive right select then union using values when where window with avg count max min sum`.split(/\s+/));
const NAME = String.raw`(?:[\p{L}_][\p{L}\p{N}_$]*|"(?:[^"]|"")*"|\x60[^\x60]*\x60|\[[^\]]*\])`;
const LEXEME = new RegExp(String.raw`(--.*|/\*[^]*?(?:\*/|$))|('(?:[^']|'')*'?)|(\d+(?:\.\d+)?)|(${NAME})|[^]`, "gu");
const BEGUN = new RegExp(String.raw`(?:(${NAME})\.)?([\p{L}_][\p{L}\p{N}_$]*|"[^"\n]*)?$`, "u");
const MOST_OFFERED = 50;
const LONGEST_COLOURED = 20_000;

const bare = (name) => name.replace(/^["`[]|["`\]]$/g, "").replaceAll('""', '"').toLowerCase();
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function colour(area) {
  const copy = area.parentElement.querySelector("pre");
  if (copy.textContent === `${area.value}\n`) return;
  const pieces = area.value.length > LONGEST_COLOURED ? [area.value] : [...area.value.matchAll(LEXEME)].map(([text, comment, string, number]) => {
    const kind = comment ? "c1" : string ? "s1" : number ? "mi" : KEYWORDS.has(text.toLowerCase()) && "k";
    return kind ? element("span", { className: `wb-sql-${kind}`, textContent: text }) : text;
  });
  copy.replaceChildren(...pieces, "\n");
  copy.normalize();
}

// The names that could stand at the caret, and where the begun one starts. `tables` gives each table's columns.
function completions(sql, caret, tables, isWanted) {
  const lexemes = [...sql.matchAll(LEXEME)].filter(([text]) => text.trim());
  const within = lexemes.find((each) => each.index < caret && caret <= each.index + each[0].length);
  // A closed name in quotes is complete, and its last quote does not begin another.
  if (within?.[1] || within?.[2] || within?.[3] || /^["`[]./.test(within?.[4] ?? "")) return { offered: [] };
  const from = lexemes.findLast((each) => each.index < caret && /^["`[]./.test(each[4] ?? ""));
  const [whole, owner, begun = ""] = BEGUN.exec(sql.slice(Math.max(from?.index ?? 0, caret - 200), caret).replace(/^"(?:[^"]|"")*"(?!\.)/, ""));
  if (!whole && !isWanted) return { offered: [] };
  const words = lexemes.map(([text]) => bare(text)).filter((word) => word !== "as");
  const named = Object.keys(tables).filter((table) => words.includes(bare(table)));
  const isOwner = (table) => bare(table) === bare(owner) || words.some((word, at) => word === bare(table) && words[at + 1] === bare(owner));
  const columnsOf = (some) => some.flatMap((table) => tables[table].map((name) => ({ name, kind: bare(table) })));
  const allTables = Object.keys(tables).map((name) => ({ name, kind: "table" }));
  const wantsTable = /^(from|join)$/i.test(lexemes.findLast((each) => each.index < caret - whole.length)?.[0] ?? "");
  const pool = owner ? columnsOf(Object.keys(tables).filter(isOwner)) : wantsTable ? allTables : [...columnsOf(named), ...allTables, ...columnsOf(Object.keys(tables))];
  const found = new Map();
  for (const each of pool) if (bare(each.name).startsWith(bare(begun)) && !found.has(each.name)) found.set(each.name, each);
  const isComplete = KEYWORDS.has(begun.toLowerCase()) || [...found.keys()].some((name) => name.toLowerCase() === begun.toLowerCase());
  return { start: caret - begun.length, offered: [...found.values()].slice(0, MOST_OFFERED), isComplete };
}

// The text node and the offset in it of a position in an element's text.
function textPlace(element, position) {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (walker.nextNode() && position >= walker.currentNode.length) position -= walker.currentNode.length;
  return [walker.currentNode, position];
}

function caretBox(area, position) {
  const [node, offset] = textPlace(area.parentElement.querySelector("pre"), position);
  const range = new Range();
  range.setStart(node, offset);
  range.setEnd(node, offset + 1);
  return range.getBoundingClientRect();
}

extensions.push(({ root }) => {
  let open = null; // the area, its list, the offered names and the chosen one's place
  const areaOf = ({ target }) => (target.matches(".wb-editor > textarea") ? target : null);
  const close = () => {
    open?.list.replaceChildren();
    open?.area.removeAttribute("aria-activedescendant");
    open = null;
  };
  const choose = (place) => {
    open.place = place;
    [...open.list.children].forEach((option, at) => (option.ariaSelected = String(at === place)));
    const option = open.list.children[place];
    if (!option) return;
    open.area.setAttribute("aria-activedescendant", option.id);
    option.scrollIntoView({ block: "nearest" });
  };
  const offer = (area, isWanted) => {
    close();
    const { start, offered, isComplete } = completions(area.value, area.selectionStart, JSON.parse(area.dataset.names), isWanted);
    if (!offered.length || (isComplete && offered.length === 1 && !isWanted)) return;
    const list = area.parentElement.querySelector("[role=listbox]");
    open = { area, list, start, offered };
    list.append(...offered.map(({ name, kind }, at) => {
      const option = element("li", { role: "option", id: `${list.id}-${at}`, ariaLabel: name });
      option.append(name, element("small", { textContent: kind }));
      return option;
    }));
    const [caret, box] = [caretBox(area, start), area.getBoundingClientRect()];
    const fitsBelow = caret.bottom + list.offsetHeight < root.getBoundingClientRect().bottom;
    list.style.left = `${Math.max(0, Math.min(caret.left - box.left - 8, box.width - list.offsetWidth))}px`;
    list.style.top = `${caret.bottom - box.top + 2}px`;
    // The notebook would cut off a list that reaches past the widget.
    if (!fitsBelow) root.style.minHeight = `${caret.bottom + list.offsetHeight + 8 - root.getBoundingClientRect().top}px`;
    choose(isComplete ? -1 : 0); // after a whole word, Enter still starts a new line
  };
  const accept = (place) => {
    const { area, start, offered } = open;
    close();
    area.setSelectionRange(start, area.selectionStart);
    document.execCommand("insertText", false, offered[place].name); // unlike setRangeText, Ctrl+Z takes it back
    close();
  };

  root.addEventListener("input", (event) => {
    const area = areaOf(event);
    if (!area) return;
    colour(area);
    if (event.data?.length === 1 || (open && event.inputType === "deleteContentBackward")) offer(area, false);
    else close();
  });
  root.addEventListener("keydown", (event) => {
    const [area, way] = [areaOf(event), { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (!area || event.isComposing) return;
    if (event.ctrlKey && event.key === " ") offer(area, true);
    else if (!open) return;
    else if (way) choose((Math.max(open.place, way < 0 ? 0 : -1) + way + open.offered.length) % open.offered.length);
    else if (event.key === "Escape") close();
    else if (["Enter", "Tab"].includes(event.key) && open.place >= 0 && !event.ctrlKey && !event.metaKey && !event.shiftKey) accept(open.place);
    else return void (/^(Arrow|Enter|Home|End)/.test(event.key) && close());
    event.preventDefault();
    event.stopPropagation();
  });
  root.addEventListener("mousedown", (event) => {
    if (!open?.list.contains(event.target)) return close();
    event.preventDefault();
    const option = event.target.closest("li");
    if (option) accept([...open.list.children].indexOf(option));
  });
  root.addEventListener("focusout", close);
  return () => root.querySelectorAll(".wb-editor > textarea").forEach(colour);
});

// Pointing at a step, or putting the focus in it, marks its part of the SQL. `data-spans` counts characters as Python does.
extensions.push(({ root }) => {
  const mark = (step) => {
    const copy = root.querySelector(".wb-editor > pre");
    const characters = [...(copy?.textContent ?? "")];
    const place = (count) => textPlace(copy, characters.slice(0, count).join("").length);
    const spans = JSON.parse(step?.dataset.spans ?? "[]").filter(([, end]) => end < characters.length);
    const ranges = spans.map(([start, end]) => {
      const range = new Range();
      range.setStart(...place(start));
      range.setEnd(...place(end));
      return range;
    });
    CSS.highlights?.set("wb-step", new Highlight(...ranges));
  };
  for (const type of ["pointerover", "focusin"]) root.addEventListener(type, ({ target }) => mark(target.closest(".wb-step")));
  root.addEventListener("pointerleave", () => mark(null));
});
