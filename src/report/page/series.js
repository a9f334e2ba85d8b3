// Lines over time.

const MOST_TIP_ROWS = 12;

function seriesFigure([title, tracks]) {
  const lines = tracks.map((track, k) => ({ ...track, colour: colourOf(k), points: pointsOf(track.data) }));
  const visible = () => lines.filter((line) => !line.isHidden);
  const all = (of) => of.flatMap((line) => line.points);
  const zoom = new Zoom(union(all(lines).map((point) => point.time)));
  const clock = [...new Set(lines.map((line) => line.clock || "step"))].join(", ");
  const isWhole = (key) => all(lines).every((point) => !(Math.abs(point[key] % 1) > 0));
  const [x, y] = [{ label: clock, isWhole: isWhole("time") }, { label: title, isWhole: isWhole("value") }];
  const values = () => all(visible()).filter((point) => zoom.has(point.time)).map((point) => point.value);
  const plot = new Plot({
    name: `${title} against ${clock}`,
    marksTime: true,
    left: clock === RASTER_CLOCK ? RASTER_MARGIN : 0,
    axes: () => ({ x: { ...x, range: zoom.range }, y: { ...y, range: padded(union(values()), 0.05) } }),
    draw: (context) => visible().forEach((line) => drawLine(context, plot, line)),
    read: (pixel) => readLines(visible(), clock, plot.xAt(pixel)),
  });
  const keys = lines.map((line) => toggle(line, line.colour, line.label, () => plot.redraw()));
  const legend = lines.some((line) => line.label !== title) && html("div", { class: "legend" }, keys);
  const remarks = notes(lines.flatMap((line) => seriesNotes(line, lines.length > 1)));
  return card("series", title, zoom.button, legend, zoom.drive(plot), remarks);
}

function pointsOf(series) {
  const numbers = decoded(Float64Array, series.points);
  return Array.from({ length: numbers.length / 3 }, (_, k) => ({ time: numbers[3 * k + 1], value: numbers[3 * k + 2] }));
}

/** The line breaks where a number is not finite, and where the clock goes back. */
function drawLine(context, plot, { points, colour }) {
  const [path, marks] = [new Path2D(), new Path2D()];
  const isFinite = (point) => Number.isFinite(point?.time) && Number.isFinite(point.value);
  const joins = (a, b) => isFinite(a) && isFinite(b) && a.time <= b.time;
  const mark = (x, y) => {
    marks.moveTo(x, y);
    marks.arc(x, y, 2.5, 0, 2 * Math.PI);
  };
  points.forEach((point, k) => {
    const x = plot.x(point.time), y = plot.y(point.value), isJoined = joins(points[k - 1], point);
    if (Math.abs(point.value) === Infinity) mark(x, plot.top + (point.value > 0 ? 3 : plot.height - 3));
    if (!isFinite(point)) return;
    if (isJoined) path.lineTo(x, y);
    else path.moveTo(x, y);
    if (points.length <= 40 || (!isJoined && !joins(point, points[k + 1]))) mark(x, y);
  });
  context.strokeStyle = context.fillStyle = resolved(colour);
  context.lineWidth = points.length > 2 * plot.width ? 1.2 : 1.75;
  context.lineJoin = "round";
  context.stroke(path);
  context.fill(marks);
}

function readLines(lines, clock, time) {
  const pointOf = ({ points }) => points[nearest(points.length, (k) => Math.abs(points[k].time - time))];
  const found = lines.slice(0, MOST_TIP_ROWS).map((line) => [line, pointOf(line)]).filter(([, point]) => point);
  if (found.length === 0) return [];
  const at = found[0][1].time;
  const row = ([{ label, colour }, point]) =>
    [point.time === at ? label : `${label}, at ${shown(point.time)}`, shown(point.value), colour];
  return [[clock, shown(at, 10)], ...found.map(row)];
}

function seriesNotes({ label, note, data }, isOneOfMany) {
  const of = isOneOfMany ? ` of “${label}”` : "";
  return [
    note && `${note}.`,
    data.halvings > 0 &&
      `Sampled from ${shown(data.calls)} values: the least and the greatest of every ${shown(2 ** data.halvings)}.`,
    data.not_finite > 0 && `NaN or infinite: ${shown(data.not_finite)} of the ${shown(data.calls)} values${of}.`,
  ];
}
