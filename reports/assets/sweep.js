// @ts-check
// Chooses a slice of a sweep's grid, and shows its curves and numbers. It follows chart.js.

/**
 * @typedef {Axis & { at: number[] }} Parameter `at` has each point's index into `values`.
 * @typedef {{ name: string, isMeasure: boolean, means: (number | null)[], margins: (number | null)[] }} Figure
 * @typedef {{ parameters: Parameter[], runs: number[], failed: number[], unmet: number[], figures: Figure[] }} Sweep
 */

const MOST_SERIES = 8;
const MOST_ROWS = 500;

/** @param {string} selector */
function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Element} parent
 * @param {Tag} tag
 * @param {string} [text]
 * @param {string} [className]
 */
function add(parent, tag, text = "", className = "") {
  const element = Object.assign(document.createElement(tag), { textContent: text, className });
  return parent.appendChild(element);
}

/** @type {Sweep} */
const sweep = JSON.parse(find("#data").textContent ?? "");
const varied = sweep.parameters.filter((it) => it.values.length > 1);
/** @type {Parameter} Stands in where nothing is swept. */
const nothing = { name: "", values: [""], places: null, at: sweep.runs.map(() => 0) };

// The first axis is the parameter that makes the best curve: one with an order, and many values.
const merit = (/** @type {Parameter} */ it) =>
  it.places ? it.values.length : -1 / it.values.length;
let axis = [...varied].sort((a, b) => merit(b) - merit(a))[0] ?? sweep.parameters[0] ?? nothing;
let grouping = varied.find((it) => it !== axis) ?? nothing;
const fixed = new Map(varied.map((it) => [it, it.at[0]]));

/**
 * @param {string} id
 * @param {string} label
 * @param {string[]} options
 * @param {number} chosen
 * @param {(index: number) => void} choose
 */
function addChoice(id, label, options, chosen, choose) {
  const select = add(add(find("#controls"), "label", label), "select");
  options.forEach((option) => add(select, "option", option));
  Object.assign(select, { id, selectedIndex: chosen });
  select.addEventListener("change", () => {
    choose(select.selectedIndex);
    show();
    find(`#${id}`).focus();
  });
}

function showControls() {
  find("#chooser").hidden = varied.length < 2;
  find("#controls").replaceChildren();
  addChoice(
    "axis",
    "Axis",
    varied.map((it) => it.name),
    varied.indexOf(axis),
    (index) => {
      if (varied[index] === grouping) grouping = axis;
      axis = varied[index];
    },
  );
  const groupings = [nothing, ...varied.filter((it) => it !== axis)];
  const names = groupings.map((it) => (it === nothing ? "none" : it.name));
  addChoice("grouping", "Series", names, groupings.indexOf(grouping), (index) => {
    grouping = groupings[index];
  });
  varied.forEach((it, at) => {
    if (it === axis || it === grouping) return;
    addChoice(`fixed-${at}`, it.name, it.values, fixed.get(it) ?? 0, (index) =>
      fixed.set(it, index),
    );
  });
}

/** The indices of the values that get a series: all, or a few from the first to the last. */
function showLegend() {
  const total = grouping.values.length;
  const length = Math.min(total, MOST_SERIES);
  const shown = Array.from({ length }, (_, at) =>
    Math.round((at * (total - 1)) / (length - 1 || 1)),
  );
  const legend = find("#series");
  legend.replaceChildren();
  if (grouping === nothing) return shown;
  shown.forEach((value, at) => {
    const entry = add(legend, "span");
    add(entry, "i", "", `series-${at}`);
    entry.append(grouping.values[value]);
  });
  if (length < total)
    add(legend, "span", `${length} of ${total} values; choose no series to see any one`, "note");
  return shown;
}

/**
 * @param {number[]} points
 * @param {number[]} shown
 */
function showCharts(points, shown) {
  const members = shown.map((value) => points.filter((point) => grouping.at[point] === value));
  for (const [selector, isMeasure] of /** @type {const} */ ([
    ["#measures", true],
    ["#counts", false],
  ])) {
    const figures = sweep.figures.filter((it) => it.isMeasure === isMeasure);
    const grid = find(`${selector} .grid`);
    find(selector).hidden = figures.length === 0;
    grid.replaceChildren();
    for (const { name, means, margins } of figures) {
      const card = add(grid, "figure", "", "card");
      add(add(card, "figcaption"), "h3", name);
      if (sweep.runs.length === 1) {
        add(card, "p", estimateText(means[0], margins[0]), "value");
        continue;
      }
      const readout = add(card, "p", "", "note readout");
      const series = shown.map((value, at) => ({
        name: grouping.values[value],
        samples: members[at].map((it) => ({
          value: axis.at[it],
          mean: means[it],
          margin: margins[it],
        })),
      }));
      drawChart(card, name, axis, series, (text) => (readout.textContent = text));
    }
  }
}

/** @param {number[]} points */
function showNumbers(points) {
  const body = find("#numbers tbody");
  body.replaceChildren();
  for (const point of points.slice(0, MOST_ROWS)) {
    const row = add(body, "tr");
    sweep.parameters.forEach((it) => add(row, "td", it.values[it.at[point]]));
    const amiss = /** @type {const} */ (["failed", "unmet"])
      .filter((it) => sweep[it][point] > 0)
      .map((it) => ` (${sweep[it][point]} ${it})`);
    add(row, "td", PLAIN.format(sweep.runs[point]) + amiss.join(""));
    sweep.figures.forEach((it) => add(row, "td", estimateText(it.means[point], it.margins[point])));
  }
  const extent = points.length > MOST_ROWS ? `the first ${MOST_ROWS} of the` : "the";
  const isAll = points.length === sweep.runs.length && points.length <= MOST_ROWS;
  find("#extent").textContent = isAll
    ? ""
    : `These are ${extent} ${PLAIN.format(points.length)} points chosen above.`;
}

function show() {
  const held = varied.filter((it) => it !== axis && it !== grouping);
  const points = [...sweep.runs.keys()].filter((point) =>
    held.every((it) => it.at[point] === fixed.get(it)),
  );
  showControls();
  showCharts(points, showLegend());
  showNumbers(points);
}

show();
