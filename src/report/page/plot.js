// A canvas with two axes, that fits its card, and reads out what is under the pointer.

const FONT = "12px system-ui, sans-serif";
const TICK_DIGITS = 14;
const MAP_HEIGHT = 480;
const BELOW_AXIS = 42;

/**
 * `picture` has:
 * - `name`, for those who cannot see it;
 * - `axes()`, which gives `x` and `y`, each with `label`, `range` and perhaps `isWhole`;
 * - `height`; or `isMap`, to give both axes one scale; or neither, to take the height of its box;
 * - `draw(context, plot)`, and `read(x, y, plot)` for the tip's rows at a pixel;
 * - perhaps `left`, the least margin, to line it up with other plots, and `marksTime`.
 */
class Plot {
  constructor(picture) {
    this.picture = picture;
    this.canvas = html("canvas", { role: "img", "aria-label": picture.name });
    this.band = html("div", { class: "band", hidden: "" });
    const listeners = { pointermove: (event) => this.point(event), pointerleave: () => this.leave() };
    this.element = html("div", { class: "plot", ...listeners }, this.canvas, this.band);
    // Drawing changes the height, which an observer may not do while it is being told.
    const refit = () => this.size !== this.boxSize() && this.redraw();
    new ResizeObserver(() => setTimeout(refit)).observe(this.element);
    darkness.addEventListener("change", () => this.redraw());
  }

  boxSize() {
    return `${this.element.clientWidth} ${this.element.clientHeight}`;
  }

  x(value) {
    return this.left + shareOf(value, this.axes.x.range) * this.width;
  }

  y(value) {
    return this.top + (1 - shareOf(value, this.axes.y.range)) * this.height;
  }

  xAt(pixel) {
    return valueAt((pixel - this.left) / this.width, this.axes.x.range);
  }

  yAt(pixel) {
    return valueAt(1 - (pixel - this.top) / this.height, this.axes.y.range);
  }

  redraw() {
    this.room = this.element.clientWidth;
    if (this.room === 0) return;
    const context = this.canvas.getContext("2d");
    this.axes = this.picture.axes();
    this.layOut(context);
    const height = this.top + this.height + (this.axes.x.label === null ? 6 : BELOW_AXIS);
    this.canvas.style.height = `${height}px`;
    this.size = this.boxSize();
    this.canvas.width = Math.round(this.room * devicePixelRatio);
    this.canvas.height = Math.round(height * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    this.drawAxes(context);
    context.beginPath();
    context.rect(this.left, this.top, this.width, this.height);
    context.clip();
    this.picture.draw(context, this);
  }

  layOut(context) {
    const { x, y } = this.axes;
    this.top = 8;
    this.height = this.picture.isMap ? MAP_HEIGHT : (this.picture.height ?? this.element.clientHeight - this.top - BELOW_AXIS);
    context.font = FONT;
    this.levels = ticks(y.range, Math.min(this.height / 32, 10), y.isWhole);
    const names = this.levels.map((tick) => shown(tick, TICK_DIGITS));
    const widest = Math.max(16, ...names.map((name) => context.measureText(name).width));
    this.left = Math.max(this.picture.left ?? 0, Math.ceil(widest) + 32);
    this.width = Math.max(40, this.room - this.left - 16);
    if (!this.picture.isMap) return;
    const length = ({ range: [from, to] }) => to / 2 - from / 2;
    const ratio = Math.max(1 / 8, Math.min(length(y) / length(x), 8));
    const room = this.width;
    this.width = Math.round(Math.min(room, this.height / ratio));
    this.height = Math.round(this.width * ratio);
    this.left += Math.floor((room - this.width) / 2);
    this.labelAt = this.left - widest - 24;
  }

  drawAxes(context) {
    const { left, top, width, height, axes: { x, y } } = this;
    const [line, ink] = ["var(--line)", "var(--faint)"].map(resolved);
    const write = (text, atX, atY, align, room) => {
      Object.assign(context, { fillStyle: ink, font: FONT, textAlign: align, textBaseline: "middle" });
      context.fillText(text, atX, atY, room);
    };
    const rule = (...box) => {
      context.fillStyle = line;
      context.fillRect(...box.map(Math.round));
    };
    const spacing = 50 + 5 * Math.max(...ticks(x.range, 8).map((tick) => shown(tick, TICK_DIGITS).length), 1);
    for (const tick of ticks(x.range, width / spacing, x.isWhole)) {
      const name = shown(tick, TICK_DIGITS), at = this.x(tick);
      if (!this.picture.isMap) rule(at, top, 1, height);
      if (x.label === null) continue;
      rule(at, top + height, 1, 4);
      write(name, Math.min(at, this.room - context.measureText(name).width / 2), top + height + 14, "center");
    }
    for (const tick of this.levels) {
      rule(left - 4, this.y(tick), this.picture.isMap ? 4 : width + 4, 1);
      write(shown(tick, TICK_DIGITS), left - 8, this.y(tick), "right");
    }
    context.strokeStyle = line;
    context.strokeRect(left - 0.5, top - 0.5, width + 1, height + 1);
    write(x.label ?? "", left + width / 2, top + height + 33, "center", width);
    context.rotate(-Math.PI / 2);
    write(y.label, -top - height / 2, this.labelAt ?? 8, "center", height);
    context.rotate(Math.PI / 2);
  }

  pixelOf(event) {
    const box = this.canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  /** Shades the columns between two pixels. */
  shade(from, to) {
    const box = { left: Math.min(from, to), width: Math.abs(to - from), top: this.top, height: this.height };
    for (const [side, pixels] of Object.entries(box)) this.band.style[side] = `${pixels}px`;
    this.band.hidden = false;
  }

  point(event) {
    const [x, y] = this.pixelOf(event);
    if (this.dragStart !== undefined) return this.shade(this.dragStart, this.within(x));
    if (x !== this.within(x) || y < this.top || y > this.top + this.height) return this.leave();
    if (this.picture.marksTime) this.shade(x, x);
    showTip(event, this.picture.read(x, y, this));
  }

  within(x) {
    return Math.max(this.left, Math.min(x, this.left + this.width));
  }

  leave() {
    this.band.hidden = tip.hidden = true;
  }
}

/** A stretch of time that some plots show. Dragging or the keyboard narrows it. */
class Zoom {
  constructor(whole) {
    this.whole = this.range = padded(whole);
    this.plots = [];
    this.button = html("button", { class: "reset", hidden: "", click: () => this.show(this.whole) }, "Show all");
  }

  /** Returns the plot's element. */
  drive(plot) {
    this.plots.push(plot);
    const pointerdown = (event) => {
      if (event.button !== 0) return;
      plot.dragStart = plot.within(plot.pixelOf(event)[0]);
      plot.element.setPointerCapture(event.pointerId);
    };
    const pointercancel = () => {
      plot.dragStart = undefined;
      plot.leave();
    };
    const pointerup = (event) => {
      const ends = [plot.dragStart, plot.within(plot.pixelOf(event)[0])];
      pointercancel();
      if (Math.abs(ends[0] - ends[1]) > 5) this.show(union(ends.map((end) => plot.xAt(end))));
    };
    const listeners = { pointerdown, pointerup, pointercancel, keydown: (event) => this.press(event) };
    return filled(plot.element, { tabindex: 0, ...listeners, dblclick: () => this.show(this.whole) }, []);
  }

  press(event) {
    const moves = { "+": [0.25, 0.75], "=": [0.25, 0.75], "-": [-0.5, 1.5], ArrowLeft: [-0.2, 0.8], ArrowRight: [0.2, 1.2] };
    if (!(event.key in moves) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const [from, to] = moves[event.key].map((share) => valueAt(share, this.range));
    const shift = Math.max(0, this.whole[0] - from) + Math.min(0, this.whole[1] - to);
    this.show([Math.max(from + shift, this.whole[0]), Math.min(to + shift, this.whole[1])]);
  }

  show(range) {
    this.range = padded(range);
    this.button.hidden = range.every((end, k) => end === this.whole[k]);
    for (const plot of this.plots) plot.redraw();
  }

  has(time) {
    return time >= this.range[0] && time <= this.range[1];
  }
}
