// Elements are built from nodes and strings alone, so users' text is never parsed as markup.
"use strict";
const SVG_TAGS = new Set(["svg", "g", "rect", "circle", "line", "polyline", "text"]);

function el(tag, attributes, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "tip") withTip(node, value);
    else node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const sum = (values) => values.reduce((total, value) => total + value, 0);
const when = (seconds, length = 16) => new Date(seconds * 1000).toISOString().slice(0, length).replace("T", " ");
const dot = (colour) => el("span", { class: "dot", style: `background:${colour}` });
const note = (text) => el("p", { class: "note" }, text);

// A section with nothing to show is left out.
function fill(id, ...children) {
  const section = byId(id);
  section.lastElementChild.replaceChildren(...present(children));
  section.hidden = !present(children).length;
}

function withTip(node, text) {
  const tip = byId("tip");
  node.addEventListener("pointermove", (event) => {
    tip.textContent = text;
    tip.hidden = false;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
  });
  node.addEventListener("pointerleave", () => { tip.hidden = true; });
}
