// A chart over a session's requests. The pointer or the arrow keys choose a point, and the legend reads it out.
import { h, patch } from "./dom.js";
import { counted, number, short, time } from "./format.js";
import { empty } from "./ui.js";

const SIZE = 1000; // the drawing is stretched to fit, so its labels are HTML
let chosen = null;

/**
 * A series is { name, tone, value: (point) => tokens }; `stacked` piles them up as bars. `marks` is { name, tone,
 * count: (point) => number }, and `limit` is { name, value }.
 */
export function chart(options) {
  const { label, points, series, marks, limit, stacked, logarithmic } = options;
  if (!points.length) return empty("No request has gone through the proxy yet.");
  const height = (point, at) =>
    series.slice(stacked ? 0 : at, at + 1).reduce((sum, each) => sum + each.value(point), 0);
  const peak = Math.max(limit?.value ?? 1, ...series.flatMap((_, at) => points.map((point) => height(point, at))));
  const { ticks, y } = (logarithmic ? logScale : linearScale)(peak);
  const width = SIZE / points.length;
  const x = (index) => (stacked || points.length < 2 ? (index + 0.5) * width : (index * SIZE) / (points.length - 1));
  const index = Math.min(chosen ?? Infinity, points.length - 1);
  const point = points[index];

  const bars = (at) => {
    const bar = (each, i) => {
      const [top, bottom] = [y(height(each, at)), y(at ? height(each, at - 1) : 0)];
      return `M${i * width},${top}h${width * (points.length > 150 ? 1 : 0.82)}V${bottom}H${i * width}z`;
    };
    return h("path.bars", { d: points.map(bar).join("") });
  };
  const curve = (at) => {
    const d = "M" + points.map((each, i) => `${x(i)},${y(height(each, at))}`).join("L");
    return [h("path.area", { d: `${d}V${SIZE}H${x(0)}z` }), h("path.curve", { d })];
  };
  const choose = (event, to) => {
    chosen = to === null ? null : Math.max(0, Math.min(to, points.length - 1));
    patch(event.currentTarget.parentNode, [...chart(options).childNodes]);
  };
  const events = {
    onpointermove(event) {
      const { left, width } = event.currentTarget.getBoundingClientRect();
      choose(event, Math.floor(((event.clientX - left) / width) * points.length));
    },
    onpointerleave: (event) => choose(event, null),
    onkeydown(event) {
      const to = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: points.length }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      choose(event, to);
    },
  };
  const across = (value) => `M0,${y(value)}H${SIZE}`;
  const marked = points.flatMap((each, i) => (marks.count(each) ? [x(i)] : []));
  const key = (kind, tone, name, value) => h("span.key", h(`i.${kind}`, { class: tone }), name, h("b", value));
  const span = point.first === point.last ? "Request " : `Requests ${number(point.first)}–`;
  const markCount = chosen === null ? points.reduce((sum, each) => sum + marks.count(each), 0) : marks.count(point);

  return h(
    "figure.chart",
    h(
      "figcaption",
      { "aria-live": chosen === null ? "off" : "polite" },
      series.map((each) => key("swatch", each.tone, each.name, number(each.value(point)))),
      limit && key("dashes", "grey", limit.name, number(limit.value)),
      key("tick", marks.tone, marks.name, number(markCount)),
      h("span.place", `${span}${number(point.last)} · ${time(point.time)}`),
    ),
    h(
      "div.plot",
      { tabindex: 0, role: "img", "aria-label": label, ...events },
      ticks.map((tick) => h("span.level", { style: { top: `${(y(tick) / SIZE) * 100}%` } }, short(tick))),
      h(
        "svg",
        { viewBox: `0 0 ${SIZE} ${SIZE}`, preserveAspectRatio: "none" },
        h("path.grid", { d: ticks.map(across).join("") }),
        limit && h("path.limit", { d: across(limit.value) }),
        series.map((each, at) => h("g", { class: each.tone }, (stacked ? bars : curve)(at))),
        h("path.marks", { class: marks.tone, d: marked.map((at) => `M${at},${SIZE + 14}v30`).join("") }),
        chosen !== null && h("path.cursor", { d: `M${x(index)},0V${SIZE}` }),
      ),
    ),
    h(
      "div.axis",
      h("span", time(points[0].time)),
      h("span", counted(points.at(-1).last, "request"), logarithmic && ", tokens on a log scale"),
      h("span", time(points.at(-1).time)),
    ),
  );
}

function linearScale(peak) {
  const power = 10 ** Math.floor(Math.log10(peak / 4));
  const step = power * [1, 2, 2.5, 5, 10].find((each) => each * power * 5 >= peak);
  const count = Math.ceil(peak / step);
  const ticks = Array.from({ length: count + 1 }, (_, at) => at * step);
  return { ticks, y: (value) => SIZE * (1 - value / (count * step)) };
}

function logScale(peak) {
  const [low, high] = [3, Math.max(Math.ceil(Math.log10(peak)), 4)];
  const ticks = Array.from({ length: high - low + 1 }, (_, at) => 10 ** (low + at));
  return { ticks, y: (value) => SIZE * (1 - Math.max(Math.log10(value) - low, 0) / (high - low)) };
}
