// Spikes, with the whole group's rate under them.

const RASTER_MARGIN = 88;
const RASTER_CLOCK = "time (ms)";

function rasterFigure({ name, data }) {
  const start = exact(data.start), dt = exact(data.dt);
  const raster = { ...data, timeOf: (step) => start + step * dt, dt };
  const zoom = new Zoom(union([start, raster.timeOf(data.steps)]));
  const totals = decoded(Float64Array, data.totals);
  const total = totals.reduce((sum, count) => sum + count, 0);
  const rate = (1000 * total) / (data.rows * data.steps * dt);
  const plots = [spikePlot(name, raster, zoom), ratePlot(name, raster, totals, zoom)];
  return card("raster wide", name, zoom.button, plots.map((plot) => zoom.drive(plot)), notes(
    `${shown(total)} spikes of ${shown(data.rows)} neurons, at ${shown(rate || 0, 3)} Hz.`,
    data.row_halvings > 0 && `Sampled: one neuron in ${shown(2 ** data.row_halvings)} is shown.`,
    data.event_halvings > 0 && `Sampled by lot: one spike in ${shown(2 ** data.event_halvings)} of those neurons.`,
    data.row_halvings + data.event_halvings > 0 && "The rate counts every spike.",
  ));
}

function spikePlot(name, { events: stored, rows, row_halvings, timeOf }, zoom) {
  const events = decoded(Uint32Array, stored), count = events.length / 2, stride = 2 ** row_halvings;
  const time = (k) => timeOf(events[2 * k]), neuron = (k) => events[2 * k + 1];
  const middle = (plot, k) => plot.y(neuron(k) + stride / 2);
  const draw = (context, plot) => {
    const inView = Array.from({ length: count }, (_, k) => k).filter((k) => zoom.has(time(k)));
    const crowding = inView.length / (plot.width * plot.height);
    const width = crowding < 0.02 ? 2 : crowding < 0.1 ? 1.4 : 1;
    const height = Math.max(crowding < 0.005 ? 5 : width, (0.85 * plot.height * stride) / rows);
    context.fillStyle = resolved(colourOf(0));
    // Where marks must overlap, they are faint, so that shade shows the rate.
    context.globalAlpha = Math.max(0.15, Math.min(1, 0.4 / (crowding * width * height)));
    for (const k of inView) context.fillRect(plot.x(time(k)) - width / 2, middle(plot, k) - height / 2, width, height);
  };
  const read = (x, y, plot) => {
    const k = nearest(count, (k) => Math.abs(plot.x(time(k)) - x) + Math.abs(middle(plot, k) - y), 12);
    return k < 0 ? [] : [[RASTER_CLOCK, shown(time(k), 10)], ["neuron", shown(neuron(k))]];
  };
  const y = { label: "neuron", range: padded([0, rows]), isWhole: true };
  const axes = () => ({ x: { label: null, range: zoom.range }, y });
  return new Plot({ name, height: 320, left: RASTER_MARGIN, axes, draw, read });
}

function ratePlot(name, { rows, steps, bin_doublings, timeOf, dt }, totals, zoom) {
  const bin = 2 ** bin_doublings;
  // Bins are joined until each is two pixels wide.
  const bars = (width) => {
    const joined = Math.max(1, Math.ceil((2 * (zoom.range[1] - zoom.range[0])) / (bin * dt * width)) || 1);
    const bars = [];
    for (let first = 0; first < totals.length; first += joined) {
      const from = first * bin, to = Math.min((first + joined) * bin, steps);
      const count = totals.subarray(first, first + joined).reduce((sum, part) => sum + part, 0);
      bars.push({ from: timeOf(from), to: timeOf(to), rate: (1000 * count) / (rows * (to - from) * dt) });
    }
    return bars.filter(({ from, to }) => to > zoom.range[0] && from < zoom.range[1]);
  };
  let drawn = [];
  const axes = () => {
    drawn = bars(Math.max(40, plot.room - RASTER_MARGIN));
    const highest = Math.max(0, ...drawn.map((bar) => bar.rate));
    return { x: { label: RASTER_CLOCK, range: zoom.range }, y: { label: "rate (Hz)", range: [0, 1.05 * highest || 1] } };
  };
  const draw = (context) => {
    context.beginPath();
    for (const { from, to, rate } of drawn) context.rect(plot.x(from), plot.y(rate), plot.x(to) - plot.x(from), plot.height);
    context.fillStyle = resolved(colourOf(1));
    context.fill();
  };
  const read = (x) => {
    const bar = drawn.find(({ to }) => plot.xAt(x) < to);
    return bar && [[RASTER_CLOCK, `${shown(bar.from, 10)} to ${shown(bar.to, 10)}`], ["rate (Hz)", shown(bar.rate, 4)]];
  };
  const plot = new Plot({ name: `The rate of ${name}`, height: 90, left: RASTER_MARGIN, marksTime: true, axes, draw, read });
  return plot;
}
