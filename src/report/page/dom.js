// The parts that every figure is built from. Text only ever enters the page as text nodes.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

/** Attributes that are functions become listeners. Children may be nested, null or false. */
function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function refill(element, ...children) {
  element.replaceChildren();
  filled(element, {}, children);
}

function card(kind, title, ...children) {
  return html("section", { class: `card ${kind}` }, html("h2", {}, title), children);
}

/** What has been sampled or left out. */
function notes(...texts) {
  const said = [...new Set(texts.flat().filter(Boolean))];
  return said.length > 0 && html("p", { class: "note" }, said.join(" "));
}

const darkness = matchMedia("(prefers-color-scheme: dark)");

/** A canvas cannot read the style sheet's variables for itself. */
function resolved(colour) {
  const [, name] = colour.match(/^var\((.*)\)$/) ?? [];
  return name ? getComputedStyle(document.documentElement).getPropertyValue(name).trim() : colour;
}

function colourOf(kind) {
  return kind < 8 ? `var(--kind-${kind})` : `hsl(${(kind * 137.5) % 360} 55% 52%)`;
}

function swatch(colour) {
  return html("span", { class: "swatch", style: `background: ${colour}` });
}

/** A legend's entry that shows or hides its item. */
function toggle(item, colour, name, redraw) {
  const click = ({ currentTarget }) => {
    item.isHidden = !item.isHidden;
    currentTarget.setAttribute("aria-pressed", String(!item.isHidden));
    redraw();
  };
  const attributes = { class: "key", "aria-pressed": String(!item.isHidden), click };
  return html("button", attributes, colour && swatch(colour), name);
}

const tip = html("div", { class: "tip", role: "status", hidden: "" });

/** Each row is a name, a value and perhaps a colour. Without rows the tip is hidden. */
function showTip(event, rows) {
  tip.hidden = !rows?.length;
  if (tip.hidden) return;
  const row = ([name, value, colour]) =>
    html("div", {}, html("span", {}, colour && swatch(colour), name), html("b", {}, value));
  refill(tip, rows.map(row));
  const beside = (at, size, room) => Math.max(0, at + 14 + size < room ? at + 14 : at - 14 - size);
  tip.style.left = `${beside(event.clientX, tip.offsetWidth, innerWidth - 16)}px`;
  tip.style.top = `${beside(event.clientY, tip.offsetHeight, innerHeight)}px`;
}

/** A slider over `count` positions. `show` is given one, and returns its caption. */
function slider(label, count, start, show) {
  const caption = html("output");
  const input = () => {
    caption.textContent = show(range.valueAsNumber);
    range.setAttribute("aria-valuetext", caption.textContent);
  };
  const range = html("input", { type: "range", max: count - 1, value: start, "aria-label": label, input });
  range.hidden = count < 2;
  const moveTo = (position) => {
    range.value = position;
    input();
  };
  input();
  return { range, caption, moveTo };
}

/** Tracks whose names agree up to `: ` share a figure. Each gets the rest as its `label`. */
function byFigure(tracks) {
  const figures = new Map();
  for (const track of tracks) {
    const cut = track.name.indexOf(": ");
    const title = cut < 0 ? track.name : track.name.slice(0, cut);
    const label = cut < 0 ? track.name : track.name.slice(cut + 2);
    figures.set(title, [...(figures.get(title) ?? []), { ...track, label }]);
  }
  return [...figures];
}
