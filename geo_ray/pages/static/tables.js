"use strict";
// Elements and tables. Whatever comes from the data is only ever set as text.

const MOST_ROWS = 300;
const $ = (id) => document.getElementById(id);
const number = (value, decimals = 0) =>
  value.toLocaleString("en-US", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });

function element(tag, attributes = {}, ...children) {
  const isDrawn = ["svg", "g", "clipPath", "path", "circle", "rect", "text", "title"].includes(tag);
  const made = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// What follows a line's end in a cell is shown smaller.
function tableCell(value, decimals) {
  const [main, ...aside] = typeof value === "number" ? [number(value, decimals)] : value.split("\n");
  return element("td", {}, main, ...aside.map((text) => element("small", {}, " " + text)));
}

function table(header, rows, decimals = []) {
  const head = element("tr", {}, ...header.map((name) => element("th", {}, name)));
  const body = rows.map((row) => element("tr", {}, ...row.map((value, at) => tableCell(value, decimals[at]))));
  return element("div", { class: "scroll" }, element("table", {}, element("thead", {}, head), element("tbody", {}, ...body)));
}

// `whole` gives the header and the rows to download, if they are more than those shown.
function tableWithDownload(name, header, rows, decimals, whole = () => [header, ...rows]) {
  const button = element("button", {}, "Download CSV");
  button.onclick = () => download(`${name.toLowerCase().replaceAll(" ", "-")}.csv`, whole());
  const note = rows.length > MOST_ROWS ? `The first ${MOST_ROWS} of ${number(rows.length)} rows` : "";
  const below = element("div", { class: "below" }, element("span", {}, note), button);
  return element("div", {}, table(header, rows.slice(0, MOST_ROWS), decimals), below);
}

function download(name, rows) {
  const asText = (text) => `"${text.replace(/^(?=\s*[=+\-@＝＋－＠])/, "'").replaceAll('"', '""')}"`;
  const lines = rows.map((row) => row.map((value) => (typeof value === "string" ? asText(value) : value)).join(","));
  const address = URL.createObjectURL(new Blob(["\ufeff" + lines.join("\r\n") + "\r\n"], { type: "text/csv" }));
  element("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
