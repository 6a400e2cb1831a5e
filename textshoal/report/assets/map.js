function documentMap(points, view) {
  const [width, height, margin] = [1100, 460, 24];
  const placed = points.map(([x, y, id, text]) => ({
    x: margin + x * (width - 2 * margin), y: margin + y * (height - 2 * margin), cluster: view.byId.get(id), text,
  }));
  const dots = placed.map(({ x, y, cluster, text }) => el("circle", {
    cx: x, cy: y, r: points.length > 600 ? 3.2 : 5, fill: cluster?.colour ?? GREY, "fill-opacity": 0.8,
    tip: `${cluster?.label ?? "Outlier"}\n${text}`, onclick: () => cluster && showCluster(cluster.cluster_id),
  }));
  const members = Map.groupBy(placed, (point) => point.cluster), taken = [];
  const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
  // The largest clusters are named first, and a name that would cover another is left out.
  for (const cluster of view.clusters.filter((each) => members.has(each))) {
    const text = view.clusters.length > 20 ? cluster.label.split(", ")[0].slice(0, 24) : cluster.label.slice(0, 40);
    const reach = 6 + sum([...text].map((letter) => (letter >= "\u2e80" ? 7 : 4)));
    const x = Math.max(reach, Math.min(width - reach, median(members.get(cluster).map((point) => point.x))));
    const y = median(members.get(cluster).map((point) => point.y));
    const covers = taken.some((other) => Math.abs(other.x - x) < other.reach + reach && Math.abs(other.y - y) < 22);
    if (!covers && taken.length < 45) taken.push({ x, y, reach, text });
  }
  const names = taken.map(({ x, y, text }) => el("text", { x, y, class: "place", "text-anchor": "middle" }, text));
  return el("svg", { class: "wide", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Map of documents" }, dots, names);
}
