import { h, svg } from "/console/lib/dom.js";
import { rounded } from "/console/lib/format.js";
import { WINDOW_MILLISECONDS } from "/console/lib/traffic-recorder.js";

const WIDTH = 300;
const HEIGHT = 100;

/** A series is {key, label, tone}, where key names a number in each sample. */
export function chart({ title, unit, series }, samples) {
  const top = roundAbove(Math.max(...samples.flatMap((sample) => series.map(({ key }) => sample[key] ?? 0))));
  const now = samples.at(-1);
  const x = (sample) => WIDTH * (1 - (now.time - sample.time) / WINDOW_MILLISECONDS);

  function trace({ key, tone }) {
    const pointOf = (sample) => [x(sample), HEIGHT * (1 - sample[key] / top)];
    const runs = unbrokenRuns(samples, key).map((run) => run.map(pointOf));
    // h0 makes a dot of a run with one point.
    const line = runs.map((run) => `M${run.join("L")}h0`).join("");
    const area = runs.map((run) => `M${run.join("L")}V${HEIGHT}H${run[0][0]}z`).join("");
    return svg("g", { class: tone }, svg("path", { class: "area", d: area }), svg("path", { class: "line", d: line }));
  }

  function reading({ key, label, tone }) {
    const value = typeof now?.[key] === "number" ? rounded(now[key]) : "–";
    return h("div", {}, h("dt", { class: tone }, label), h("dd", {}, value, h("small", {}, unit)));
  }

  const plot = svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": `${title} over time` },
    svg("path", { class: "grid", d: [0, HEIGHT / 2, HEIGHT].map((y) => `M0 ${y}H${WIDTH}`).join("") }),
    series.map(trace),
  );
  const axis = (name, ...labels) => h("div", { class: name, "aria-hidden": "true" }, labels.map(axisLabel));
  return h(
    "section",
    { class: "card chart", "aria-label": title },
    h("h2", {}, title),
    h("dl", {}, series.map(reading)),
    h("div", { class: "plot" }, axis("y", rounded(top), rounded(top / 2), "0"), plot, axis("x", "2 min ago", "now")),
  );
}

const axisLabel = (text) => h("span", {}, text);

function roundAbove(value) {
  if (!(value > 1)) return 1;
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 4, 6, 8, 10].find((step) => step * power >= value);
}

function unbrokenRuns(samples, key) {
  const runs = [[]];
  for (const sample of samples) {
    if (typeof sample[key] !== "number") runs.push([]);
    else runs.at(-1).push(sample);
  }
  return runs.filter((run) => run.length);
}
