// @ts-check
// Draws one figure's curves. All text is set as text, never as markup.

/**
 * @typedef {{ name: string, values: string[], places: number[] | null }} Axis
 * @typedef {{ value: number, mean: number | null, margin: number | null }} Sample
 *   `value` is an index into the axis's values.
 * @typedef {{ name: string, samples: Sample[] }} Series
 */

const [WIDTH, HEIGHT, RIGHT, TOP, BOTTOM] = [380, 230, 16, 10, 190];
const MOST_DOTS = 40;
const CHARACTER = 6.6;

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {string} [text]
 */
function draw(parent, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, it]) => element.setAttribute(name, String(it)));
  element.textContent = text;
  return parent.appendChild(element);
}

const PLAIN = new Intl.NumberFormat("en", { maximumSignificantDigits: 15 });

/**
 * A mean, to the precision that its margin gives it.
 * @param {number | null} mean
 * @param {number | null} margin
 */
function estimateText(mean, margin) {
  if (mean === null) return "–";
  if (!margin) return PLAIN.format(mean);
  const decimals = Math.max(0, Math.min(20, 1 - Math.floor(Math.log10(margin))));
  return [mean, margin].map((it) => it.toFixed(decimals)).join(" ± ");
}

/**
 * Round levels that enclose a range. They take in 0 if it is near.
 * @param {number} low
 * @param {number} high
 */
function levels(low, high) {
  if (low > 0 && low <= high / 3) low = 0;
  if (high - low <= Math.abs(high) * 1e-9) [low, high] = [Math.min(0, low), Math.max(0, high) || 1];
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * ([1, 2, 2.5, 5].find((it) => it * power * 5 >= high - low) ?? 10);
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  const level = (/** @type {number} */ at) => Number(((first + at) * step).toPrecision(12)) + 0;
  return Array.from({ length: last - first + 1 }, (_, at) => level(at));
}

/**
 * Each value's place from 0 to 1. Values that grow by multiples get a logarithmic scale.
 * @param {Axis} axis
 */
function spread({ values, places }) {
  if (!places || values.length < 2) {
    return { shares: values.map((_, at) => (at + 0.5) / values.length), isLog: false };
  }
  const sorted = [...places].sort((a, b) => a - b);
  const [low, middle, high] = [0, (sorted.length - 1) >> 1, sorted.length - 1].map(
    (at) => sorted[at],
  );
  const isLog = low > 0 && sorted.length > 2 && high / low >= 20 && middle < high / 5;
  const scale = isLog ? Math.log : (/** @type {number} */ it) => it;
  const share = (/** @type {number} */ it) =>
    (scale(it) - scale(low)) / (scale(high) - scale(low) || 1);
  return { shares: places.map((it) => 0.03 + 0.94 * share(it)), isLog };
}

/**
 * Labels as many of the axis's values as have room, at even intervals.
 * @param {Element} svg
 * @param {Axis} axis
 * @param {number[]} xs
 */
function drawValues(svg, { values, places }, xs) {
  const most = places ? 12 : Math.max(8, Math.floor(48 / values.length));
  const order = xs.map((_, at) => at).sort((a, b) => xs[a] - xs[b]);
  const stride = [1, 2, 5].flatMap((it) => [1, 10, 100, 1e3, 1e4, 1e5].map((ten) => it * ten));
  const every = Math.min(...stride.filter((it) => order.length / it <= 12));
  let taken = -Infinity;
  for (const at of order.filter((_, rank) => rank % every === 0)) {
    const label = values[at].length > most ? `${values[at].slice(0, most - 1)}…` : values[at];
    const half = (label.length * CHARACTER) / 2;
    draw(svg, "path", { class: "axis", d: `M${xs[at]} ${BOTTOM}v4` });
    if (xs[at] - half < taken + 4) continue;
    taken = xs[at] + half;
    const x = Math.min(xs[at], WIDTH - half);
    draw(draw(svg, "text", { x, y: BOTTOM + 17 }, label), "title", {}, values[at]);
  }
}

/**
 * The stretches of a series between the values that have no mean.
 * @param {Sample[]} samples
 * @param {number[]} xs
 */
function stretches(samples, xs) {
  const byValue = new Map(samples.map((it) => [it.value, it]));
  /** @type {{ value: number, mean: number, margin: number }[][]} */
  const found = [[]];
  for (const value of xs.map((_, at) => at).sort((a, b) => xs[a] - xs[b])) {
    const { mean = null, margin = null } = byValue.get(value) ?? {};
    if (mean === null) found.push([]);
    else found[found.length - 1].push({ value, mean, margin: margin ?? 0 });
  }
  return found.filter((stretch) => stretch.length > 0);
}

/**
 * @param {Element} parent
 * @param {string} figure
 * @param {Axis} axis
 * @param {Series[]} series
 * @param {(text: string) => void} tell Is given the numbers of the point under the pointer.
 */
function drawChart(parent, figure, axis, series, tell) {
  const label = `${figure} against ${axis.name}`;
  const viewBox = `0 0 ${WIDTH} ${HEIGHT}`;
  const svg = draw(parent, "svg", { class: "chart", viewBox, role: "img", "aria-label": label });
  let [low, high] = [Infinity, -Infinity];
  for (const { mean, margin } of series.flatMap((it) => it.samples)) {
    if (mean === null) continue;
    [low, high] = [Math.min(low, mean - (margin ?? 0)), Math.max(high, mean + (margin ?? 0))];
  }
  if (low > high) {
    draw(svg, "text", { x: WIDTH / 2, y: HEIGHT / 2 }, "No run here gave it a value.");
    return;
  }
  const ticks = levels(low, high);
  const left = 10 + CHARACTER * Math.max(...ticks.map((it) => PLAIN.format(it).length));
  const y = (/** @type {number} */ it) =>
    (BOTTOM - ((it - ticks[0]) / (ticks[ticks.length - 1] - ticks[0])) * (BOTTOM - TOP)).toFixed(1);
  for (const tick of ticks) {
    draw(svg, "path", { class: "rule", d: `M${left} ${y(tick)}H${WIDTH - RIGHT}` });
    draw(svg, "text", { class: "level", x: left - 6, y: y(tick), dy: 4 }, PLAIN.format(tick));
  }
  const { shares, isLog } = spread(axis);
  const xs = shares.map((share) => left + share * (WIDTH - RIGHT - left));
  draw(svg, "path", { class: "axis", d: `M${left} ${BOTTOM}H${WIDTH - RIGHT}` });
  drawValues(svg, axis, xs);
  const title = axis.name + (isLog ? " (log scale)" : "");
  draw(svg, "text", { x: (left + WIDTH - RIGHT) / 2, y: HEIGHT - 4 }, title);

  /** @type {{ x: number, y: number, text: () => string }[]} */
  const spots = [];
  series.forEach(({ name, samples }, at) => {
    const group = draw(svg, "g", { class: `series-${at}` });
    // Names have no order, so their points are not joined, and series stand side by side.
    const dodge = axis.places
      ? 0
      : (at - (series.length - 1) / 2) * Math.min(12, 200 / xs.length / series.length);
    const x = (/** @type {number} */ value) => (xs[value] + dodge).toFixed(1);
    for (const stretch of stretches(samples, xs)) {
      const isJoined = axis.places && stretch.length > 1;
      const line = (/** @type {number} */ side) =>
        stretch.map((it) => `${x(it.value)} ${y(it.mean + side * it.margin)}`);
      if (isJoined) {
        draw(group, "path", {
          class: "interval",
          d: `M${[...line(1), ...line(-1).reverse()].join("L")}z`,
        });
        draw(group, "path", { class: "curve", d: `M${line(0).join("L")}` });
      }
      for (const { value, mean, margin } of stretch) {
        const text = () =>
          `${[name, axis.values[value]].filter(Boolean).join(", ")}: ${estimateText(mean, margin)}`;
        spots.push({ x: Number(x(value)), y: Number(y(mean)), text });
        if (!isJoined && margin) {
          const [top, foot] = [y(mean + margin), y(mean - margin)];
          draw(group, "path", {
            class: "whisker",
            d: `M${x(value)} ${top}m-3 0h6m-3 0V${foot}m-3 0h6`,
          });
        }
        if (!isJoined || xs.length <= MOST_DOTS)
          draw(group, "circle", { cx: x(value), cy: y(mean), r: 3 });
      }
    }
  });
  svg.addEventListener("pointermove", (event) => {
    const box = svg.getBoundingClientRect();
    const [px, py] = [event.clientX - box.x, event.clientY - box.y].map(
      (it) => (it * WIDTH) / box.width,
    );
    const far = (/** @type {{ x: number, y: number }} */ it) => Math.hypot(it.x - px, it.y - py);
    tell(spots.reduce((nearest, it) => (far(it) < far(nearest) ? it : nearest)).text());
  });
  svg.addEventListener("pointerleave", () => tell(""));
}
