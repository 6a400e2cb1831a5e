const embedded = JSON.parse(byId("data").textContent);
const isLive = embedded === null;
byId("search").addEventListener("input", renderClusters);
if (isLive) goLive();
else render(embedded);
