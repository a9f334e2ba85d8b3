// The layers of a map: grids and dots, each with its frames and its colours.

const SHADES = 256;

/** The red, green, blue and opacity of each shade along some colours. */
function shadesOf(ramp) {
  const context = html("canvas", { width: SHADES, height: 1 }).getContext("2d");
  const gradient = context.createLinearGradient(0, 0, SHADES, 0);
  const stops = resolved(ramp).split(",");
  stops.forEach((stop, k) => gradient.addColorStop(k / Math.max(1, stops.length - 1), stop.trim()));
  context.fillStyle = gradient;
  context.fillRect(0, 0, SHADES, 1);
  return context.getImageData(0, 0, SHADES, 1).data;
}

class Layer {
  constructor({ label, clock, data }) {
    Object.assign(this, { label, clock, kinds: data.kinds, sample: data.frames });
    this.frames = data.frames.kept.map(([call, frame]) =>
      ({ ...frame, call, time: exact(frame.time), planes: frame.planes.map(unpacked) }));
    this.frame = this.frames.at(-1);
    this.bar = html("span", { class: "bar" });
  }

  /** Goes to its latest frame that is not after another layer's. */
  follow(other) {
    const isInOrder = this.frames.every(({ time }, k) => k === 0 || time > this.frames[k - 1].time);
    const key = isInOrder ? "time" : "call";
    this.frame = this.frames.findLast((frame) => frame[key] <= other[key]) ?? this.frames[0];
  }

  /** The range of the amounts in some frames. */
  rangeOf(frames) {
    return union(frames.map((frame) => this.valuesOf(frame)?.range ?? []));
  }

  get hasScale() {
    return this.kinds.length === 0 && this.frames.some((frame) => this.valuesOf(frame));
  }

  /** Sets the range that its ramp covers. */
  scale(fitsFrame) {
    this.range = padded(this.rangeOf(fitsFrame ? [this.frame] : this.frames));
    // Enough digits to tell the ends apart.
    const closeness = Math.max(...this.range.map(Math.abs)) / (this.range[1] - this.range[0]);
    const digits = Math.max(3, Math.min(2 + Math.log10(closeness), 15));
    const [from, to] = this.range.map((end) => shown(end, Math.round(digits)));
    refill(this.bar, from, html("span", { style: `background: linear-gradient(to right, ${this.ramp})` }), to);
  }

  shadeOf(value) {
    return Math.max(0, Math.min(Math.floor(shareOf(value, this.range) * SHADES), SHADES - 1));
  }

  legend(redraw, isAlone) {
    const isPlain = !this.hasScale && this.kinds.length === 0;
    const kinds = this.kinds.map((kind, k) => html("span", { class: "key" }, swatch(this.colours[k]), kind));
    const name = !isAlone && toggle(this, isPlain && this.colours[0], this.label, redraw);
    return html("span", { class: "layer" }, name, kinds, this.hasScale && this.bar);
  }

  describe(values, i) {
    return this.kinds[values.at(i)] ?? values.text(i);
  }

  notes(isAlone) {
    const stride = Math.max(...this.frames.map((frame) => frame.stride));
    const { calls, halvings } = this.sample;
    return [
      halvings > 0 && `Sampled: one frame in ${shown(2 ** halvings)}, of ${shown(calls)}.`,
      stride > 1 && `${isAlone ? "A frame" : `“${this.label}”`} shows ${this.sampling(stride)}.`,
    ];
  }
}

class GridLayer extends Layer {
  /** Under dots it keeps to quiet colours. */
  takeColours(next, isBackground) {
    this.ramp = isBackground ? "var(--ramp-ground)" : "var(--ramp-heat)";
    const quiet = (k) => `color-mix(in srgb, var(--ground-high) ${(100 * k) / Math.max(1, this.kinds.length - 1)}%, var(--ground-low))`;
    this.colours = this.kinds.map((_, k) => (isBackground ? quiet(k) : colourOf(next())));
    this.isBackground = isBackground;
  }

  valuesOf(frame) {
    return frame.planes[0];
  }

  extent(axis) {
    return union(this.frames.map((frame) => [0, axis === 0 ? frame.columns : frame.rows]));
  }

  sampling(stride) {
    return `one cell in each square of ${stride} × ${stride}`;
  }

  /** A function from a value to its red, green, blue and opacity. */
  painter() {
    const shades = shadesOf(this.ramp), unknown = shadesOf("var(--unknown)").subarray(0, 4);
    const shade = (k) => shades.subarray(4 * k, 4 * k + 4);
    const table = Array.from({ length: SHADES }, (_, k) => shade(k));
    if (this.kinds.length === 0) return (value) => table[this.shadeOf(value)] ?? unknown;
    const last = Math.max(1, this.kinds.length - 1);
    const kinds = this.colours.map((colour, k) =>
      this.isBackground ? shade(Math.round(((SHADES - 1) * k) / last)) : shadesOf(colour).subarray(0, 4));
    return (value) => kinds[value] ?? unknown;
  }

  draw(context, plot) {
    const { columns, rows, stride, planes: [values] } = this.frame;
    const across = Math.ceil(columns / stride), up = Math.ceil(rows / stride);
    const image = new ImageData(across, up), paint = this.painter();
    for (let y = 0; y < up; y++) {
      for (let x = 0; x < across; x++) image.data.set(paint(values.at(y * across + x)), 4 * ((up - 1 - y) * across + x));
    }
    const sheet = html("canvas", { width: across, height: up });
    sheet.getContext("2d").putImageData(image, 0, 0);
    const left = plot.x(0), top = plot.y(up * stride), width = plot.x(across * stride) - left;
    context.imageSmoothingEnabled = width < 3 * across;
    context.drawImage(sheet, left, top, width, plot.y(0) - top);
  }

  read(pixelX, pixelY, plot) {
    const { columns, rows, stride, planes: [values] } = this.frame;
    const [x, y] = [plot.xAt(pixelX), plot.yAt(pixelY)].map((place) => Math.floor(place / stride));
    if (x < 0 || y < 0 || x * stride >= columns || y * stride >= rows) return [];
    const value = this.describe(values, y * Math.ceil(columns / stride) + x);
    return [[`${this.label} at (${x * stride}, ${y * stride})`, value]];
  }
}

class DotLayer extends Layer {
  constructor(track) {
    super(track);
    // A dot whose place is always whole is in a cell, and is drawn in its middle.
    this.isInCells = this.frames.every(({ planes }) => planes.slice(0, 2).every((plane) => plane.isWhole));
    this.most = Math.max(1, ...this.frames.map(({ planes }) => planes[0]?.length ?? 0));
  }

  takeColours(next) {
    this.ramp = "var(--ramp-dots)";
    this.colours = (this.kinds.length > 0 ? this.kinds : [this.label]).map(() => colourOf(next()));
  }

  valuesOf(frame) {
    return frame.planes[2];
  }

  extent(axis) {
    const [from, to] = union(this.frames.map(({ planes }) => planes[axis]?.range ?? []));
    return this.isInCells ? [from, to + 1] : [from, to];
  }

  sampling(stride) {
    return `as few as one dot in ${shown(stride)}, the same ones from frame to frame`;
  }

  /** A function from a value to its colour. */
  painter() {
    const unknown = resolved("var(--unknown)"), kinds = this.colours.map(resolved);
    if (!this.hasScale) return (value) => kinds[value] ?? unknown;
    const shades = shadesOf(this.ramp);
    const table = Array.from({ length: SHADES }, (_, k) => `rgb(${shades.subarray(4 * k, 4 * k + 3).join(" ")})`);
    return (value) => table[this.shadeOf(value)] ?? unknown;
  }

  pixelOf(i, plot) {
    const [x, y] = this.frame.planes, middle = this.isInCells ? 0.5 : 0;
    return [plot.x(x.at(i) + middle), plot.y(y.at(i) + middle)];
  }

  draw(context, plot, isAlone) {
    const [places, , values] = this.frame.planes, paint = this.painter();
    const cell = plot.x(1) - plot.x(0), spacing = Math.sqrt((plot.width * plot.height) / this.most);
    const fillsCell = this.isInCells && isAlone && cell > spacing / 2;
    const size = fillsCell ? cell : Math.max(1.6, Math.min(this.isInCells && cell > 3 ? 0.8 * cell : spacing / 3, 11));
    for (let i = 0; i < (places?.length ?? 0); i++) {
      const [x, y] = this.pixelOf(i, plot);
      context.fillStyle = paint(values ? values.at(i) : 0);
      context.beginPath();
      if (fillsCell || size < 2.5) context.rect(x - size / 2, y - size / 2, size, size);
      else context.arc(x, y, size / 2, 0, 2 * Math.PI);
      context.fill();
    }
  }

  read(pixelX, pixelY, plot) {
    const [x, y, values] = this.frame.planes;
    const distance = (i) => {
      const [atX, atY] = this.pixelOf(i, plot);
      return Math.abs(atX - pixelX) + Math.abs(atY - pixelY);
    };
    const i = nearest(x?.length ?? 0, distance, 10);
    if (i < 0) return [];
    const colour = !this.hasScale && this.colours[values ? values.at(i) : 0];
    return [[`${this.label} at (${x.text(i)}, ${y.text(i)})`, values && this.describe(values, i), colour]];
  }
}
