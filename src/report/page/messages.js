// Messages as a sequence diagram, a page at a time.

const PAGE_MESSAGES = 20;
const LANES_ALWAYS_SHOWN = 10;
const DIAGRAM = { row: 28, head: 44, margin: 120, narrowestLane: 84, widestLane: 340, letter: 7 };

function messagesFigure({ calls, halvings, kept }) {
  if (kept.length === 0) return null;
  const messages = kept.map(([call, message]) => ({ ...message, number: call + 1 }));
  const agents = agentsOf(messages);
  const acts = [...new Set(messages.map((message) => message.performative))];
  const sheet = html("div", { class: "sheet", tabindex: 0 }), controls = html("div", { class: "controls" });
  let page = [];
  const redraw = () => {
    const present = agentsOf(page), lanes = agents.filter((it) => agents.length <= LANES_ALWAYS_SHOWN || present.includes(it));
    refill(sheet, diagram(page, lanes, acts, sheet.clientWidth));
  };
  const list = (chosen) => {
    const pages = slider("The page of messages", Math.ceil(chosen.length / PAGE_MESSAGES), 0, (k) => {
      page = chosen.slice(k * PAGE_MESSAGES, (k + 1) * PAGE_MESSAGES);
      redraw();
      return page.length === calls ? "" : `${shown(page[0].number)} to ${shown(page.at(-1).number)} of ${shown(calls)}`;
    });
    const turn = (name, by) => html("button", { click: () => pages.moveTo(pages.range.valueAsNumber + by) }, name);
    refill(controls, !pages.range.hidden && [turn("Earlier", -1), turn("Later", 1)], pages.range, pages.caption);
  };
  const change = ({ target }) => {
    const agent = agents[target.selectedIndex - 1];
    list(messages.filter((message) => agent === undefined || agentsOf([message]).includes(agent)));
  };
  const choice = html("select", { "aria-label": "Whose messages", change }, ["All agents", ...agents].map((name) => html("option", {}, name)));
  const keys = acts.map((act, k) => html("span", { class: "key" }, swatch(colourOf(k)), act));
  list(messages);
  new ResizeObserver(() => setTimeout(redraw)).observe(controls);
  return card("messages wide", "Messages", html("div", { class: "legend" }, choice, keys), controls, sheet, notes(
    halvings > 0 && `Sampled: ${shown(kept.length)} of ${shown(calls)} messages, in unbroken runs that are spread evenly.`,
  ));
}

function agentsOf(messages) {
  return [...new Set(messages.flatMap(({ sender, receiver }) => [sender, receiver]))];
}

function fitted(text, pixels) {
  const letters = [...text], room = Math.max(2, Math.floor(pixels / DIAGRAM.letter));
  return letters.length <= room ? text : `${letters.slice(0, room - 1).join("")}…`;
}

function diagram(messages, lanes, acts, room) {
  const { row, head, margin, narrowestLane, widestLane } = DIAGRAM;
  const lane = Math.max(narrowestLane, Math.min(Math.floor((room - margin) / lanes.length), widestLane));
  const width = margin + lane * lanes.length, height = head + row * messages.length;
  const xOf = (agent) => margin + lane * (lanes.indexOf(agent) + 0.5);
  const lifeline = (agent) => {
    const name = fitted(agent, lane - 16), x = xOf(agent), box = Math.min(lane - 6, DIAGRAM.letter * name.length + 36);
    return svg("g", { class: "lane" }, svg("title", {}, agent),
      svg("line", { x1: x, x2: x, y1: 26, y2: height }),
      svg("rect", { x: x - box / 2, y: 1, width: box, height: 26, rx: 6 }),
      svg("text", { x, y: 18 }, name));
  };
  const line = (message, k) => {
    const colour = colourOf(acts.indexOf(message.performative));
    const pointermove = (event) => showTip(event, readMessage(message, colour));
    const place = { class: "message", transform: `translate(0 ${head + row * k})`, pointermove, pointerleave: () => showTip() };
    return svg("g", place, svg("rect", { y: -10, width, height: row }),
      svg("text", { class: "when", x: 4, y: 15 }, shown(message.number)),
      svg("text", { class: "when time", x: margin - 4, y: 15 }, shown(message.time, 7)),
      arrow(message, xOf(message.sender), xOf(message.receiver), colour, width));
  };
  const headings = [svg("text", { class: "when", x: 4, y: 18 }, "no."), svg("text", { class: "when time", x: margin - 4, y: 18 }, "time (ms)")];
  return svg("svg", { width, height }, headings, lanes.map(lifeline), messages.map(line));
}

/** One that did not arrive is dashed, and ends in a cross. */
function arrow({ performative, content, fate }, from, to, colour, width) {
  const hasArrived = fate === "delivered", way = to > from ? 1 : -1, y = 11;
  const shaft = from === to ? `M${from} 1 h16 v10 H${to}` : `M${from} ${y} H${to}`;
  const end = hasArrived ? `M${to - 7 * way} ${y - 4} L${to} ${y} L${to - 7 * way} ${y + 4}` : `M${to - 4} ${y - 4} l8 8 m0 -8 l-8 8`;
  const start = from === to ? from + 22 : Math.min(from, to) + 12;
  const words = `${hasArrived ? "" : `(${fate}) `}${content || performative}`;
  return [
    svg("path", { d: shaft, style: `stroke: ${colour}`, class: hasArrived ? "" : "broken" }),
    svg("path", { d: end, style: `stroke: ${colour}` }),
    svg("text", { class: content ? "said" : "said when", x: start, y: y - 5 }, fitted(words, width - start)),
  ];
}

function readMessage(message, colour) {
  const rows = [
    [message.performative, `${message.sender} → ${message.receiver}`, colour],
    ["content", message.content],
    ["conversation", message.conversation_id],
    ["sent (ms)", shown(message.sent, 12)],
    [`${message.fate} (ms)`, shown(message.time, 12)],
  ];
  return rows.filter(([, value]) => value);
}
