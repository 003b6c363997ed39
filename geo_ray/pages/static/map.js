// The map: Mercator, in SVG, so that it prints sharply. Only the largest places in view are drawn.

const MOST_CIRCLES = 1200;
const BLUE = "#1f6396";
const BY_COUNT = ["#fbe9c2", "#f6c47c", "#ea9148", "#c8591b", "#86300d"];
const BY_SHARE = ["#b5400f", "#eb9a56", "#d8d2bd", "#74a7cc", "#14507f"];
const project = (lon, lat) => [lon, (-Math.asinh(Math.tan((Math.max(-85, Math.min(85, lat)) * Math.PI) / 180)) * 180) / Math.PI];

function pathOf(lines, unit, close) {
  const drawn = lines.map((steps) => {
    let [x, y, points] = [0, 0, []];
    for (let at = 0; at < steps.length; at += 2) {
      points.push(project((x += steps[at]) * unit, (y += steps[at + 1]) * unit).map((own) => own.toFixed(4)));
    }
    return `M${points.join(" ")}${close ? "Z" : ""}`;
  });
  return drawn.join("");
}

class PlaceMap {
  constructor(data) {
    this.data = data;
    this.svg = $("map");
    [this.areas, this.marks] = [element("g"), element("g")];
    this.earth = element("g", {}, ...data.layers.flatMap(this.layer), this.areas);
    if (data.endsAtCoast) {
      const land = [...this.earth.querySelectorAll(".land")].at(-1).cloneNode();
      this.earth.append(element("clipPath", { id: "coast" }, land));
      this.areas.setAttribute("clip-path", "url(#coast)");
    }
    this.svg.append(this.earth, this.marks);
    this.entries = [];
    this.listen();
    this.reset();
  }

  // Its land is cut at its box, so it is shown only to just inside that.
  layer({ box: [west, south, east, north], unit, ...lines }, number) {
    const [[left, top], [right, bottom]] = [project(west + 0.1, north - 0.1), project(east - 0.1, south + 0.1)];
    const sea = element("rect", { class: "sea", x: left, y: top, width: right - left, height: bottom - top });
    const names = ["land", "lakes", "states", "borders"];
    const paths = names.map((name, at) => element("path", { class: name, d: pathOf(lines[name], unit, at < 2) }));
    const frame = element("clipPath", { id: `layer-${number}` }, sea.cloneNode());
    return [frame, element("g", { "clip-path": `url(#layer-${number})` }, sea, ...paths)];
  }

  listen() {
    const [closer, further, home] = $("zoom").children;
    closer.onclick = () => this.zoom(1.8);
    further.onclick = () => this.zoom(1 / 1.8);
    home.onclick = () => this.reset();
    const zoomAt = (event, factor) => {
      event.preventDefault();
      const frame = this.svg.getBoundingClientRect();
      this.zoom(factor, event.clientX - frame.left, event.clientY - frame.top);
    };
    this.svg.addEventListener("wheel", (event) => zoomAt(event, 1.25 ** -Math.sign(event.deltaY)), { passive: false });
    this.svg.ondblclick = (event) => zoomAt(event, 1.8);
    this.svg.onpointerdown = (event) => this.svg.setPointerCapture(event.pointerId);
    this.svg.onpointermove = (event) => {
      if (this.svg.hasPointerCapture(event.pointerId)) this.move(this.x + event.movementX, this.y + event.movementY);
    };
    new ResizeObserver(() => this.width === this.svg.clientWidth || this.reset()).observe(this.svg);
  }

  reset() {
    const [west, south, east, north] = this.data.view;
    const [[left, top], [right, bottom]] = [project(west, north), project(east, south)];
    [this.width, this.height] = [this.svg.clientWidth, this.svg.clientHeight];
    this.scale = Math.min(this.width / (right - left), this.height / (bottom - top));
    this.move((this.width - (left + right) * this.scale) / 2, (this.height - (top + bottom) * this.scale) / 2);
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const change = Math.max(this.width / 500, Math.min(this.scale * factor, 2000)) / this.scale;
    this.scale *= change;
    this.move(x - (x - this.x) * change, y - (y - this.y) * change);
  }

  move(x, y) {
    [this.x, this.y] = [x, y];
    this.earth.setAttribute("transform", `translate(${x} ${y}) scale(${this.scale})`);
    this.drawMarks();
  }

  show(entries) {
    this.entries = entries;
    this.most = entries.reduce((most, entry) => Math.max(most, entry.n), 1);
    const shaped = entries.filter((entry) => entry.shape);
    const outline = (entry) => {
      const shape = { class: "area", d: pathOf(entry.shape, this.data.unit, true), style: `fill:${this.colour(entry)}` };
      return element("path", shape, this.hint(entry));
    };
    this.areas.replaceChildren(...shaped.map(outline));
    $("legend").replaceChildren(...this.legend(shaped.length > 0));
    this.drawMarks();
  }

  // Round counts that rise by about the same factor, where each colour starts.
  get limits() {
    const least = this.data.fewest;
    const limit = (_, at) => Number((least * (this.most / least) ** (at / BY_COUNT.length)).toPrecision(1));
    return [...new Set(BY_COUNT.map(limit))];
  }

  colour(entry) {
    if (this.data.promise) return BY_SHARE[Math.min(Math.floor((5 * entry.right) / entry.n), 4)];
    return entry.shape ? BY_COUNT[Math.max(this.limits.findLastIndex((limit) => entry.n >= limit), 0)] : BLUE;
  }

  radius(count) {
    const largest = Math.min(this.width / 60 + 4, 190 / Math.cbrt(this.entries.length || 1) + 2);
    return Math.max(largest * Math.sqrt(count / this.most), 1.5);
  }

  circle(entry, cx, cy) {
    const colour = this.colour(entry);
    const look = entry.isRest
      ? { fill: "transparent", stroke: colour, "stroke-opacity": this.data.promise ? 1 : 0.55, "stroke-width": 1 }
      : { fill: colour, "fill-opacity": this.data.promise ? 0.88 : 0.62, stroke: "white", "stroke-width": 0.5 };
    return element("circle", { cx, cy, r: this.radius(entry.n), ...look });
  }

  hint(entry) {
    const share = this.data.promise ? `, ${number((100 * entry.right) / entry.n)}% ${this.data.promise}` : "";
    return element("title", {}, `${[nameOf(entry), ...entry.wider].join(", ")}: ${number(entry.n)} ${this.data.noun}${share}`);
  }

  drawMarks() {
    const inView = [];
    for (const entry of this.entries) {
      const [x, y] = project(entry.lon, entry.lat).map((own, axis) => own * this.scale + (axis ? this.y : this.x));
      if (x > 0 && x < this.width && y > 0 && y < this.height) inView.push({ entry, x, y });
    }
    const largest = inView.sort((one, other) => other.entry.n - one.entry.n).slice(0, MOST_CIRCLES);
    const circles = largest.filter(({ entry }) => !entry.shape).map(({ entry, x, y }) => {
      const circle = this.circle(entry, x, y);
      circle.append(this.hint(entry));
      return circle;
    });
    this.marks.replaceChildren(...circles, ...this.labels(largest.filter(({ entry }) => !entry.isRest)));
  }

  labels(marks) {
    const taken = [];
    for (const [rank, { entry, x, y }] of marks.slice(0, 80).entries()) {
      const covers = (own) => !entry.shape && Math.hypot(own.x - x, own.y - y) < this.radius(own.entry.n);
      if (marks.slice(0, rank).some(covers)) continue;
      const name = entry.name.length > 24 ? entry.name.slice(0, 23) + "…" : entry.name;
      const half = [...name].reduce((sum, letter) => sum + (letter > "\u2e80" ? 6 : 3.3), 4);
      const above = entry.shape ? y + 4 : y - this.radius(entry.n) - 3;
      const fits = x > half && x < this.width - half && above > 12 && taken.length < this.width / 45;
      if (fits && taken.every((own) => Math.abs(own.x - x) > own.half + half || Math.abs(own.above - above) > 20)) {
        taken.push({ name, x, above, half });
      }
    }
    return taken.map(({ name, x, above }) => element("text", { x, y: above, "text-anchor": "middle" }, name));
  }

  legend(hasShapes) {
    const { promise, noun, fewest } = this.data;
    const item = (size, mark, text) => element("span", {}, element("svg", { width: size, height: size }, mark), text);
    const swatch = (fill, text) => item(13, element("rect", { width: 13, height: 13, fill }), text);
    const dot = (n, text, isRest) => {
      const middle = this.radius(n) + 1;
      return item(2 * middle, this.circle({ n, right: n, isRest }, middle, middle), text);
    };
    const items = promise ? BY_SHARE.map((fill, at) => swatch(fill, `${20 * at}–${20 * at + 20}%`)) : [];
    if (promise) items.push(element("span", {}, `${promise}, by true place`));
    if (hasShapes) {
      const counts = this.limits.map((limit, at) => swatch(BY_COUNT[at], `${number(limit)} or more`));
      return promise ? items : [...counts, element("span", {}, noun)];
    }
    const largest = Number(this.most.toPrecision(1));
    const sizes = [largest / 10, largest].filter((n) => n >= fewest).map((n) => dot(n, `${number(n)} ${noun}`));
    const rest = this.entries.some((entry) => entry.isRest) ? [dot(this.most / 8, "the rest of a region or country", true)] : [];
    return [...items, ...sizes, ...rest];
  }
}
