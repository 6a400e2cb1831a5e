const HIGHLIGHTS = 6, PAGE = 25, THEME_MEMBERS = 14;
// What the reader has done to the list, which outlasts a refresh.
const list = { shown: PAGE, opened: new Set(), ticked: new Set() };
let view = null;

function render(data) {
  const isFew = data.clusters.length <= PALETTE.length;
  const themeOf = new Map(data.themes.flatMap((theme, at) => theme.clusters.map((id) => [id, at])));
  const ids = data.clusters.map((cluster) => cluster.cluster_id).sort((a, b) => a - b);
  for (const cluster of data.clusters) {
    cluster.colour = PALETTE[isFew ? ids.indexOf(cluster.cluster_id) : themeOf.get(cluster.cluster_id)] ?? GREY;
    cluster.counts = data.volume?.counts[cluster.cluster_id];
  }
  view = { ...data, isFew, byId: new Map(data.clusters.map((cluster) => [cluster.cluster_id, cluster])) };
  const active = data.clusters.filter((cluster) => cluster.status === "active");
  document.title = `textshoal: ${data.name}`;
  byId("name").textContent = data.name;
  byId("summary").textContent = `${number(data.documents)} documents in ${number(active.length)} clusters. ` +
    `Model version ${data.model_version}, as of ${when(data.made_at)} UTC.`;
  renderHighlights(active);
  fill("map", data.map.length > 0 && documentMap(data.map, view));
  renderClusters();
  renderVolume();
  renderThemes();
  renderWords();
  renderLeftovers();
}

const clusterLink = (cluster) => el("button", { class: "link", onclick: () => showCluster(cluster.cluster_id) }, dot(cluster.colour), cluster.label);
const trendText = ({ trend }) => (trend > 1 ? `▲ ${trend.toFixed(1)}×` : trend < 1 ? `▼ ${trend.toFixed(1)}×` : "steady");

function showCluster(id) {
  byId("search").value = `#${id}`;
  list.opened.add(id);
  renderClusters();
  byId("clusters").scrollIntoView({ behavior: "smooth" });
}

function renderHighlights(active) {
  const highlights = (clusters, detail, none) => (clusters.length
    ? el("table", {}, clusters.slice(0, HIGHLIGHTS).map((cluster) => el("tr", {},
      el("td", {}, clusterLink(cluster)), el("td", { class: "number" }, number(cluster.size)), el("td", { class: "number keywords" }, detail(cluster)))))
    : note(none));
  const newest = active.filter((cluster) => cluster.is_new).sort((a, b) => b.cluster_id - a.cluster_id);
  const rising = active.filter((cluster) => cluster.trend > 1).sort((a, b) => b.trend - a.trend);
  fill("new", highlights(newest, (cluster) => `born ${when(Date.parse(cluster.born_at) / 1000)}`, "No cluster has been born since training."));
  fill("growing", highlights(rising, trendText, view.volume ? "No cluster's share has risen in the newest quarter of the documents." : "Trends need streamed documents, or a time column."));
}

function renderClusters() {
  const query = byId("search").value.trim().toLowerCase();
  const matches = view.clusters.filter((cluster) => (/^#\d+$/.test(query)
    ? `#${cluster.cluster_id}` === query
    : [cluster.label, ...cluster.keywords, ...cluster.examples].join("\n").toLowerCase().includes(query)));
  const header = el("tr", {}, el("th", { class: "number" }, "Id"), el("th", {}, "Label"), el("th", { class: "number" }, "Size"),
    view.volume && el("th", {}, "Trend"), el("th", {}, "Keywords and examples"));
  const more = matches.length > list.shown &&
    el("button", { onclick: () => { list.shown = Infinity; renderClusters(); } }, `Show all ${number(matches.length)}`);
  fill("clusters", matches.length
    ? [el("div", { class: "scroll" }, el("table", {}, header, matches.slice(0, list.shown).map(clusterRow))), more]
    : note("No cluster matches."));
}

function clusterRow(cluster) {
  const id = cluster.cluster_id;
  const examples = cluster.examples.length > 0 && el("details", {
    ...(list.opened.has(id) && { open: "" }), ontoggle: (event) => list.opened[event.target.open ? "add" : "delete"](id),
  }, el("summary", {}, cluster.examples[0]), el("ul", {}, cluster.examples.slice(1).map((text) => el("li", {}, text))));
  const badge = cluster.status === "faded" ? "faded" : cluster.is_new && "new";
  return el("tr", { "data-id": id },
    el("td", { class: "number" }, isLive && tickBox(id), " ", id),
    el("td", { class: "label" }, dot(cluster.colour), el("span", { class: "name" }, cluster.label), badge && el("span", { class: "badge" }, badge), isLive && renameButton(cluster)),
    el("td", { class: "number" }, number(cluster.size)),
    view.volume && el("td", { class: "tight" }, cluster.counts && [sparkline(cluster.counts, cluster.colour), " ", trendText(cluster)]),
    el("td", {}, cluster.keywords.join(", "), examples));
}

function renderVolume() {
  if (!view.volume) return fill("volume");
  const { counts } = view.volume, buckets = Object.values(counts)[0].length;
  const total = (ids) => Array.from({ length: buckets }, (_, at) => sum(ids.map((id) => counts[id]?.[at] ?? 0)));
  const faded = view.clusters.filter((cluster) => cluster.status === "faded").map((cluster) => cluster.cluster_id);
  const series = [
    ...(view.isFew
      ? view.clusters.map(({ label, colour, cluster_id }) => ({ label, colour, counts: total([cluster_id]) }))
      : [...view.themes.map(({ label, clusters }, at) => ({ label, colour: PALETTE[at], counts: total(clusters) })),
        { label: "faded clusters", colour: "#6d7582", counts: total(faded) }]),
    { label: "outliers", colour: GREY, counts: total([-1]) },
  ].filter((each) => sum(each.counts));
  const name = (id) => view.byId.get(id)?.label ?? `cluster ${id}`;
  const marks = view.events.map(({ event, cluster_id, at, into }) => (event === "merged"
    ? { at, sign: "◆", text: `Merged: ${name(cluster_id)} into ${name(into)}` }
    : { at, sign: "▲", text: `Born: ${name(cluster_id)}` }));
  return fill("volume", series.length > 0 && [note("▲ marks births and ◆ merges. Times are UTC."), volumeChart(view.volume, series, marks),
    el("div", { class: "spaced" }, series.map(({ label, colour }) => el("span", {}, dot(colour), label)))]);
}

function renderThemes() {
  const links = (ids) => el("div", { class: "spaced" }, ids.map((id) => clusterLink(view.byId.get(id))));
  fill("themes", view.themes.length > 1 && el("div", { class: "grid" }, view.themes.map(({ label, size, clusters }) => el("div", {},
    el("h3", {}, label, el("span", { class: "badge" }, number(size))), links(clusters.slice(0, THEME_MEMBERS)),
    clusters.length > THEME_MEMBERS && el("details", {}, el("summary", {}, `${clusters.length - THEME_MEMBERS} more`), links(clusters.slice(THEME_MEMBERS)))))));
}

function renderWords() {
  const words = view.cloud.map(([word, weight], rank) => ({ word, rank, size: 12 + 26 * Math.sqrt(weight / view.cloud[0][1]) }));
  words.sort((a, b) => a.word.localeCompare(b.word));
  fill("cloud", words.length > 0 && el("div", { class: "spaced" },
    words.map(({ word, rank, size }) => el("span", { style: `font-size:${size}px;color:${PALETTE[rank % 6]}` }, word))));
  fill("topics", view.topics.length > 0 && el("table", {},
    view.topics.map(({ id, words: top }) => el("tr", {}, el("td", { class: "number" }, id), el("td", {}, top.join(", "))))));
  fill("curves", view.curves.length > 0 && el("div", { class: "grid" }, view.curves.map(curveChart)));
}

function renderLeftovers() {
  const share = (100 * view.outliers / (view.documents || 1)).toFixed(1);
  fill("outliers", note(`Documents that fit no cluster: ${number(view.outliers)} (${share}%).`),
    el("ul", {}, view.outlier_examples.map((text) => el("li", {}, text))));
  fill("rejects", view.rejects.length
    ? el("table", {}, view.rejects.map(([code, count]) => el("tr", {}, el("td", {}, code), el("td", { class: "number" }, number(count)))))
    : note("No record was rejected."));
}
