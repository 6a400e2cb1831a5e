// What only the served page does: fetch, assign, rename and merge.
const REFRESH_MS = 3000;
let shownTag = null;

function notify(text) {
  byId("notice").textContent = text;
  byId("notice").hidden = !text;
}

async function request(path, body) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { headers, ...(body && { method: "POST", body: JSON.stringify(body) }) });
  byId("login").hidden = response.status !== 401;
  if (!response.ok) throw new Error((await response.json()).detail);
  return response.json();
}

async function refresh() {
  const data = await request("page");
  const tag = `${data.made_at} ${data.map.length} ${data.map[0]}`;
  if (tag === shownTag || document.querySelector("form.rename")) return;
  shownTag = tag;
  byId("try").hidden = byId("merge").hidden = false;
  render(data);
}

async function keepFresh(failed = false) {
  try {
    await refresh();
    if (failed) notify("");
    setTimeout(keepFresh, REFRESH_MS);
  } catch (error) {
    notify(error.message);
    setTimeout(() => keepFresh(true), REFRESH_MS);
  }
}

async function edit(path, body) {
  notify("Saving…");
  try {
    await request(path, body);
    await refresh();
    notify("");
  } catch (error) {
    notify(error.message);
  }
}

function tickBox(id) {
  return el("input", {
    type: "checkbox", "aria-label": `Tick cluster ${id}`, ...(list.ticked.has(id) && { checked: "" }),
    onchange: (event) => {
      list.ticked[event.target.checked ? "add" : "delete"](id);
      byId("merge").disabled = list.ticked.size < 2;
    },
  });
}

function renameButton(cluster) {
  const open = (event) => {
    const input = el("input", { value: cluster.label, "aria-label": "New name", onkeydown: (key) => key.key === "Escape" && renderClusters() });
    const save = (submitted) => {
      submitted.preventDefault();
      renderClusters();
      edit(`clusters/${cluster.cluster_id}/rename`, { name: input.value });
    };
    event.target.closest("td").replaceChildren(el("form", { class: "rename", onsubmit: save }, input, el("button", {}, "Save")));
    input.select();
  };
  return el("button", { class: "link badge", onclick: open }, "rename");
}

function goLive() {
  byId("login").addEventListener("submit", (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", byId("token").value);
    refresh().then(() => notify(""), (error) => notify(error.message));
  });
  byId("merge").addEventListener("click", () => {
    const ids = [...list.ticked];
    if (!confirm(`Merge clusters ${ids.join(", ")}? This cannot be undone.`)) return;
    list.ticked.clear();
    byId("merge").disabled = true;
    edit("clusters/merge", { cluster_ids: ids });
  });
  byId("try").addEventListener("submit", (event) => {
    event.preventDefault();
    request("assign", { texts: [byId("typed").value] }).then(({ assignments: [found] }) => {
      const nearest = view.byId.get(found.nearest_cluster_id), score = ` (score ${found.score.toFixed(2)})`;
      byId("verdict").replaceChildren(...present(nearest
        ? [found.is_outlier && "An outlier. Nearest: ", clusterLink(nearest), score]
        : ["An outlier: no cluster is near."]));
    }, (error) => notify(error.message));
  });
  keepFresh();
}
