// The program's source, with the chip's cycles beside it if there is a profile.

const COSTS = [["alu_cycles", "ALU"], ["memory_cycles", "memory"], ["spike_cycles", "spike bus"], ["link_cycles", "link"]];
const CONTEXT_LINES = 3;
const TOKENS = new RegExp([
  String.raw`(\/\/.*|^\s*\/?\*(?:\*|\/|\s).*)`,
  String.raw`("(?:\\.|[^"\\])*"?)`,
  String.raw`(#jubi|@\w+|\b(?:boolean|break|byte|case|catch|char|class|continue|do|double|else|enum|extends|final|float|for|if|implements|import|in|int|interface|long|new|out|parallelfor|private|protected|public|return|short|static|switch|throw|try|var|void|while)\b(?!\.))`,
].join("|"));

function cyclesOf(cost) {
  return cost.cycles + cost.link_cycles;
}

/** Splitting puts each match's three groups after the text before it. */
function highlighted(line) {
  const classes = [null, "comment", "string", "keyword"];
  return line.split(TOKENS).map((part, k) => part && (k % 4 ? html("span", { class: classes[k % 4] }, part) : part));
}

function table(headings, rows) {
  const head = html("thead", {}, html("tr", {}, headings.map((heading) => html("th", {}, heading))));
  return html("div", { class: "sheet", tabindex: 0 }, html("table", { class: "costs" }, head, html("tbody", {}, rows)));
}

/** The cycles, their share of `total`, and a bar by what they went on that is full at `most`. */
function costCells(cost, total, most) {
  if (!cost) return [html("td"), html("td"), html("td")];
  const part = ([key], k) => html("span", { style: `width: ${(100 * cost[key]) / most}%; background: ${colourOf(k)}` });
  const pointermove = (event) => showTip(event, COSTS.map(([key, name], k) => [name, shown(cost[key]), colourOf(k)]));
  const bar = html("td", { pointermove, pointerleave: () => showTip() }, html("div", { class: "cost" }, COSTS.map(part)));
  return [figureCell(shown(cyclesOf(cost))), figureCell(percent(cyclesOf(cost) / total)), bar];
}

function figureCell(text) {
  return html("td", { class: "figure" }, text);
}

/** Kernels that share a line add up on it. */
function linesOf(profile) {
  const lines = new Map();
  for (const line of profile.kernels.flatMap((kernel) => kernel.lines)) {
    const place = `${line.line} ${line.file}`, known = lines.get(place);
    if (!known) lines.set(place, { ...line });
    else for (const key of ["cycles", ...COSTS.map(([key]) => key)]) known[key] += line[key];
  }
  return [...lines.values()].sort((a, b) => cyclesOf(b) - cyclesOf(a));
}

function profileFigure(profile, sources) {
  if (profile.kernels.length === 0) return card("wide", "Chip profile", notes("Nothing ran on the chip."));
  const total = cyclesOf(profile), lines = linesOf(profile);
  const cells = (cost) => costCells(cost, total, cyclesOf(lines[0]));
  const kernel = (cost) => html("tr", {}, costCells(cost, total, cyclesOf(profile.kernels[0])),
    figureCell(shown(cost.launches)), figureCell(cost.active === null ? "–" : percent(cost.active)),
    figureCell(cost.times_floor?.toFixed(2) ?? "–"), html("td", { class: "code" }, cost.name));
  const listings = sources.map((source) => [source, lines.filter(({ file }) => file === source.name)]);
  const others = lines.filter(({ file }) => sources.every(({ name }) => name !== file));
  const other = (cost) => html("tr", {}, cells(cost),
    html("td", { class: "place" }, cost.line > 0 && `${cost.file.split("/").at(-1)}:${cost.line}`),
    html("td", { class: "code" }, highlighted(cost.text)));
  const legend = COSTS.map(([, name], k) => html("span", { class: "key" }, swatch(colourOf(k)), name));
  return card("profile wide", "Chip profile", html("div", { class: "legend" }, legend),
    table(["cycles", "share", "", "launches", "active", "× floor", "kernel"], profile.kernels.map(kernel)),
    listings.map(([source, costs]) => costs.length > 0 &&
      [html("h3", {}, source.name), table(["cycles", "share", "", "line", ""], costedLines(source, costs, cells))]),
    others.length > 0 && [html("h3", {}, "Other lines"), table(["cycles", "share", "", "line", ""], others.map(other))],
    notes(profile.is_abridged && "Only the costliest kernels and lines are listed."));
}

/** The lines that cost cycles, among their neighbours. */
function costedLines(source, costs, cells) {
  const byNumber = new Map(costs.map((cost) => [cost.line, cost]));
  const texts = source.text.split(/\r\n?|\n/);
  const around = ({ line }) => Array.from({ length: 2 * CONTEXT_LINES + 1 }, (_, k) => line + k - CONTEXT_LINES);
  const exists = (number) => byNumber.has(number) || (number >= 1 && number <= texts.length);
  const numbers = [...new Set(costs.flatMap(around))].filter(exists).sort((a, b) => a - b);
  return numbers.map((number, k) =>
    html("tr", { class: k > 0 && numbers[k - 1] < number - 1 && "after-gap" }, cells(byNumber.get(number)),
      html("td", { class: "place" }, number),
      html("td", { class: "code" }, highlighted(texts[number - 1] ?? byNumber.get(number).text))));
}

/** A file's lines are made when it is first opened. */
function sourceFigure(sources) {
  const file = ({ name, text, is_cut }) => {
    const code = html("pre", { class: "listing sheet", tabindex: 0 });
    const line = (text) => html("span", { class: "line" }, highlighted(text), "\n");
    const toggle = () => code.firstChild ?? refill(code, text.trimEnd().split(/\r\n?|\n/).map(line));
    return html("details", { toggle }, html("summary", {}, name), code, notes(is_cut && "The rest is left out."));
  };
  return sources.length > 0 && card("source wide", "Source", sources.map(file));
}
