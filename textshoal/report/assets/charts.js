const PALETTE = ["#3b78c3", "#e8862c", "#3f9e5a", "#d4494c", "#8d68b8", "#2aa7b0", "#d36fae", "#a0962a", "#97664f", "#5a5fd0", "#7fb23c", "#b04a7a"];
const GREY = "#a5adb8";

function sparkline(counts, colour) {
  const most = Math.max(...counts, 1);
  const bars = counts.map((count, at) => count > 0 &&
    el("rect", { x: 2 * at, y: 18 - 18 * count / most, width: 2, height: 18 * count / most, fill: colour }));
  return el("svg", { width: 2 * counts.length, height: 18, "aria-hidden": true }, bars.filter(Boolean));
}

// `series` are {label, colour, counts}, and `marks` {at, sign, text}.
function volumeChart({ start, step }, series, marks) {
  const [left, top, width, height] = [56, 26, 1030, 220];
  const buckets = series[0].counts.length, bar = width / buckets;
  const totals = series[0].counts.map((_, at) => sum(series.map((each) => each.counts[at])));
  const most = Math.max(...totals), below = totals.map(() => 0);
  const precision = step > 86400 ? 10 : step > 20 ? 16 : step > 0.2 ? 19 : 23;
  const bars = series.flatMap(({ label, colour, counts }) => counts.map((count, at) => {
    below[at] += count;
    return count > 0 && el("rect", {
      x: left + at * bar + 1, y: top + height * (1 - below[at] / most), width: bar - 2, height: height * count / most,
      fill: colour, tip: `${label}\n${number(count)} from ${when(start + at * step, precision)} UTC`,
    });
  }));
  const byBucket = Map.groupBy(marks, ({ at }) => Math.max(0, Math.min(buckets - 1, Math.floor((at - start) / step))));
  const flags = [...byBucket].map(([at, here]) => el("text", {
    x: left + (at + 0.5) * bar, y: 16, "text-anchor": "middle",
    tip: here.slice(0, 12).map((mark) => mark.text).join("\n") + (here.length > 12 ? `\nand ${here.length - 12} more` : ""),
  }, [...new Set(here.map((mark) => mark.sign))].join("")));
  const times = [[0, "start"], [0.5, "middle"], [1, "end"]].map(([share, anchor]) =>
    el("text", { x: left + share * width, y: top + height + 18, "text-anchor": anchor }, when(start + share * buckets * step, precision)));
  const scale = [0, most].map((count) =>
    el("text", { x: left - 8, y: top + 4 + height * (1 - count / most), "text-anchor": "end" }, number(count)));
  return el("svg", { class: "wide", viewBox: "0 0 1100 272", role: "img", "aria-label": "Documents over time" }, bars, flags, times, scale);
}

function curveChart({ title, parameter, points }) {
  const scaled = (values, from, length) => {
    const low = Math.min(...values), span = Math.max(...values) - low || 1;
    return (value) => from + length * (value - low) / span;
  };
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const x = scaled(xs, 64, 270), y = scaled(ys, 160, -148), short = (value) => Number(value.toPrecision(4));
  return el("div", {}, el("h3", {}, title), el("svg", { class: "wide", viewBox: "0 0 350 200", style: "max-width:420px" },
    el("polyline", { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" "), fill: "none", stroke: PALETTE[0], "stroke-width": 2 }),
    points.map(([a, b]) => el("circle", { cx: x(a), cy: y(b), r: 4, fill: PALETTE[0], tip: `${parameter} ${a}: ${short(b)}` })),
    xs.filter((_, at) => at % Math.ceil(xs.length / 11) === 0).map((a) => el("text", { x: x(a), y: 180, "text-anchor": "middle" }, a)),
    [Math.min(...ys), Math.max(...ys)].map((b) => el("text", { x: 54, y: y(b) + 4, "text-anchor": "end" }, short(b))),
    el("text", { x: 200, y: 197, "text-anchor": "middle" }, parameter)));
}
