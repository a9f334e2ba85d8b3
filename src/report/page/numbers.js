// Reads the recording's numbers, and puts them into words and ranges.

function decoded(Type, base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Type(bytes.buffer);
}

function exact(digits) {
  return Number(digits.replace("inf", "Infinity"));
}

const FIRST_ODD_CODE = 65533;
const ODD_VALUES = [-Infinity, Infinity, NaN];

/** A plane of 16-bit codes, with the range of its finite values. */
function unpacked(plane) {
  const codes = decoded(Uint16Array, plane.codes);
  const least = exact(plane.least), step = exact(plane.step);
  // Quarters cannot overflow, even when the step has been rounded up.
  const level = (code) => Math.min(4 * (least / 4 + code * (step / 4)), Number.MAX_VALUE);
  const valueOf = (code) => (code >= FIRST_ODD_CODE ? ODD_VALUES[code - FIRST_ODD_CODE] : level(code));
  let highest = -1;
  for (const code of codes) if (code > highest && code < FIRST_ODD_CODE) highest = code;
  const range = highest < 0 ? NO_RANGE : [least, level(highest)];
  const at = (i) => valueOf(codes[i]);
  // Digits beyond the step would be made up.
  const digits = Math.ceil(Math.log10(Math.max(...range.map(Math.abs)) / step)) - 1;
  const text = (i) => shown(at(i), Math.max(4, Math.min(digits || 4, 15)));
  return { length: codes.length, range, isWhole: step === 1, at, text };
}

const NO_RANGE = [Infinity, -Infinity];

function widened([least, greatest], value) {
  return Number.isFinite(value) ? [Math.min(least, value), Math.max(greatest, value)] : [least, greatest];
}

function union(ranges) {
  return ranges.flat().reduce(widened, NO_RANGE);
}

/** A range that can be drawn: it has a length, and this share of that is added at each end. */
function padded([least, greatest], share = 0) {
  if (least > greatest) return [0, 1];
  const isFlat = greatest - least <= Math.abs(least) * 1e-13 + 1e-300;
  const margin = isFlat ? Math.abs(least) * 0.1 + (Math.abs(least) < 1e-290) : greatest * share - least * share;
  return [Math.max(least - margin, -Number.MAX_VALUE), Math.min(greatest + margin, Number.MAX_VALUE)];
}

/** How far along a range a value is. The difference of two halves cannot overflow. */
function shareOf(value, [from, to]) {
  return (value / 2 - from / 2) / (to / 2 - from / 2);
}

function valueAt(share, [from, to]) {
  return from * (1 - share) + to * share;
}

function shown(value, digits = 6) {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "∞").replace("-", "−");
  const isPlain = value === 0 || (Math.abs(value) >= 1e-4 && Math.abs(value) < 1e10);
  const rounded = isPlain && Number.isInteger(value) ? value : Number(value.toPrecision(digits));
  const text = isPlain
    ? (rounded + 0).toLocaleString("en", { maximumSignificantDigits: 15 })
    : (Number.isFinite(rounded) ? rounded : value).toExponential().replace("+", "");
  return text.replaceAll("-", "−");
}

function percent(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/** About `wanted` multiples of one, two or five times a power of ten. */
function ticks([from, to], wanted, areWhole) {
  const least = Math.max(((to / 2 - from / 2) / Math.max(wanted, 2.5)) * 2, areWhole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least * 0.999);
  const first = Math.ceil(from / step - 1e-9), count = Math.floor(to / step + 1e-9) - first + 1;
  return Array.from({ length: Math.min(count, 40) || 0 }, (_, k) => (first + k) * step);
}

/** The index, below `count`, with the least distance; -1 if none is within `reach`. */
function nearest(count, distance, reach = Infinity) {
  let best = -1;
  for (let i = 0; i < count; i++) {
    const away = distance(i);
    if (away < reach) [best, reach] = [i, away];
  }
  return best;
}
