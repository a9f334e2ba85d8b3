// Fields and agents, with a slider for time.

const FILM_MS = 8000;
const FRAME_MS = [40, 400];

function mapFigure([title, tracks]) {
  const layers = layersOf(tracks);
  if (layers.length === 0) return null;
  const isAlone = layers.length === 1;
  const visible = () => layers.filter((layer) => !layer.isHidden);
  const fit = scaleChoice(layers.filter((layer) => layer.hasScale), () => redraw());
  const [x, y] = ["x", "y"].map((label, axis) => axisOf(layers, label, axis));
  const plot = new Plot({
    name: title,
    isMap: true,
    axes: () => ({ x, y }),
    draw: (context) => visible().forEach((layer) => layer.draw(context, plot, isAlone)),
    read: (x, y) => visible().flatMap((layer) => layer.read(x, y, plot)),
  });
  const redraw = () => {
    for (const layer of layers) layer.scale(fit.box.checked);
    plot.redraw();
  };
  const lead = layers.reduce((a, b) => (b.frames.length > a.frames.length ? b : a));
  const time = slider(`The time of ${title}`, lead.frames.length, lead.frames.length - 1, (k) => {
    for (const layer of layers) layer.follow(lead.frames[k]);
    lead.frame = lead.frames[k];
    redraw();
    return timeCaption(lead.clock || "step", lead.frame.time);
  });
  const legend = html("div", { class: "legend" }, layers.map((layer) => layer.legend(redraw, isAlone)), fit.label);
  const controls = html("div", { class: "controls" }, playButton(time, lead.frames.length), time.range, time.caption);
  return card("map", title, legend, plot.element, controls, notes(layers.flatMap((layer) => layer.notes(isAlone))));
}

/** Grids lie under dots. One grid would hide another, so only the first is on at the start. */
function layersOf(tracks) {
  const shaped = (shape) => tracks.filter(({ data }) => data.frames.kept[0]?.[1].shape === shape);
  const grids = shaped("grid").map((track) => new GridLayer(track));
  const dots = shaped("dots").map((track) => new DotLayer(track));
  let colours = 0;
  for (const layer of [...dots, ...grids]) layer.takeColours(() => colours++, dots.length > 0);
  for (const grid of grids.slice(1)) grid.isHidden = true;
  return [...grids, ...dots];
}

function axisOf(layers, label, axis) {
  const isWhole = layers.some((layer) => layer instanceof GridLayer || layer.isInCells);
  return { label, isWhole, range: padded(union(layers.map((layer) => layer.extent(axis))), isWhole ? 0 : 0.015) };
}

/** One scale for the whole run lets frames be compared, unless it would leave the last one flat. */
function scaleChoice(layers, change) {
  const length = ([from, to]) => to - from;
  const wouldBeFlat = (layer) => {
    const share = length(layer.rangeOf([layer.frame])) / length(layer.rangeOf(layer.frames));
    return share > 0 && share < 0.2;
  };
  const box = html("input", { type: "checkbox", change });
  box.checked = layers.some(wouldBeFlat);
  const hasChoice = layers.some((layer) => layer.frames.length > 1);
  return { box, label: hasChoice && html("label", { class: "key" }, box, "scale each frame") };
}

/** `time (s)` at 3 is `time 3 s`. */
function timeCaption(clock, time) {
  const [, name, unit] = clock.match(/^(.*?) *\((.*)\)$/) ?? [, clock, ""];
  return `${name} ${shown(time)} ${unit}`.trim();
}

function playButton({ range, moveTo }, frames) {
  let timer = null;
  const stop = () => {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  };
  const advance = () => {
    moveTo(range.valueAsNumber + 1);
    if (range.valueAsNumber === frames - 1) stop();
  };
  const click = () => {
    if (timer !== null) return stop();
    if (range.valueAsNumber === frames - 1) moveTo(0);
    timer = setInterval(advance, Math.max(FRAME_MS[0], Math.min(FILM_MS / frames, FRAME_MS[1])));
    button.textContent = "Pause";
  };
  const button = html("button", { class: "play", click }, "Play");
  range.addEventListener("input", stop);
  return frames > 1 && button;
}
