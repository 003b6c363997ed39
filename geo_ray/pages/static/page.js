// The page: the slider and the buttons choose what the map and the tables show.

const data = JSON.parse($("data").textContent);
const columns = Object.entries(data.places);
data.places = (data.places.name ?? []).map((_, at) => Object.fromEntries(columns.map(([name, own]) => [name, own[at]])));
const levels = [
  ...(data.areas.length ? [{ name: "Areas", one: "Area", places: data.areas, depth: 0 }] : []),
  ...[["Countries", "Country"], ["Regions", "Region"], ["Cities", "City"]].map(([name, one], depth) => (
    { name, one, places: data.places, depth }
  )),
];
const map = new PlaceMap(data);
const percent = (part, whole) => Math.round((1000 * part) / (whole || 1)) / 10;
// Errors are told better by larger groups.
let level = data.areas.length ? levels[0] : levels.at(data.promise ? -2 : -1);

function placeTable({ entries, elsewhere }, kept) {
  const [title, decimals] = [data.promise ? "% right" : "% of kept", [0, 0, 1]];
  const figures = (own) => [own.n, data.promise ? percent(own.right, own.n) : percent(own.n, kept)];
  const others = elsewhere.n ? [{ ...elsewhere, name: "Elsewhere or not placed", wider: [] }] : [];
  const rows = [...entries, ...others].map((own) => [[nameOf(own), ...own.wider.slice(0, 1)].join("\n"), ...figures(own)]);
  const whole = () => [
    [level.one, "in", "lat", "lon", data.noun, data.promise ? `% ${data.promise}` : title],
    ...[...entries, ...others].map((own) => [nameOf(own), own.wider.join(", "), own.lat, own.lon, ...figures(own)]),
  ];
  return tableWithDownload(level.name, [level.one, data.noun, title], rows, decimals, whole);
}

function show() {
  const step = Number($("slider").value);
  const [kept, all] = [data.totals.n[step], data.totals.n[0]];
  const bold = (text) => element("b", {}, text);
  $("least").textContent = (step / data.steps).toFixed(1);
  $("kept").replaceChildren("Keeps ", bold(number(kept)), ` of ${number(all)} ${data.noun} (${number(percent(kept, all))}%)`);
  if (data.promise && kept) {
    $("kept").append(", of which ", bold(`${number(percent(data.totals.right[step], kept), 1)}%`), ` are ${data.promise}`);
  }
  levels.forEach((own, at) => $("levels").children[at].setAttribute("aria-pressed", own === level));
  const folded = fold(level.places, data.totals, level.depth, step, data.fewest);
  map.show(folded.entries);
  $("counts").replaceChildren(placeTable(folded, kept));
  $("tables").replaceChildren(...data.tables.map((own) => tableWithDownload(own.name, own.header, own.steps[step], own.decimals)));
}

for (const own of levels) {
  $("levels").appendChild(element("button", {}, own.name)).onclick = () => {
    level = own;
    show();
  };
}
if (data.summary) $("summary").append(table(data.summary.header, data.summary.rows));
Object.assign($("slider"), { max: data.steps - 1, value: data.firstStep, oninput: show });
show();
