// Draws a figure's Vega-Lite chart panel by panel, at the width that the page has for each, and
// adds what a file cannot have: values on hover, zoom, and the choice of methods.
"use strict";

const PADDING = 4; // pixels around a panel
const SHORTEST_DRAG = 8; // pixels; along an axis that a drag covers less of, nothing is zoomed
const MOST_COMPARED = 12; // lines in one tooltip
const EMBEDDING = {
  mode: "vega-lite",
  renderer: "svg",
  actions: false,
  tooltip: false,
  defaultStyle: false,
  logLevel: 1, // errors only: Vega warns of every empty choice
};

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function withParams(chart, values) {
  return chart.params.map(({ name, value }) => ({ name, value: values[name] ?? value }));
}

class ReportFigure {
  constructor(root, chart, datasets) {
    Object.assign(this, { root, chart, datasets, drawnAt: null });
    const params = Object.fromEntries(chart.params.map(({ name, value }) => [name, value]));
    this.labels = params.labels;
    this.shown = params.shown;
    this.frame = root.querySelector(".panels");
    this.panels = chart.vconcat
      .flatMap((line) => line.hconcat ?? [])
      .map((spec, place) => new FigurePanel(this, spec, ...chart.usermeta.panels[place]));
    this.frame.append(...this.panels.map((panel) => panel.root));
    this.offer(params.looks);
  }

  // Draws again only if the width or the choice has changed.
  async draw() {
    const state = JSON.stringify([this.frame.clientWidth, this.shown]);
    if (!this.frame.clientWidth || state === this.drawnAt) return;
    this.drawnAt = state;
    await Promise.all(this.panels.map((panel) => panel.draw()));
    this.root.dataset.drawn = "";
  }

  offer(looks) {
    this.buttons = this.labels.map((label, place) => {
      const button = element("button", { type: "button" }, swatch(looks[place]), label);
      button.onclick = () =>
        this.choose(this.labels.filter((each) => this.shown.includes(each) !== (each === label)));
      return button;
    });
    const choice = this.root.querySelector(".choice");
    choice.append(...this.buttons);
    if (this.labels.length > 4) {
      for (const [text, labels] of [["All", this.labels], ["None", []]]) {
        const onclick = () => this.choose(labels);
        choice.append(element("button", { type: "button", className: "every", onclick }, text));
      }
    }
    this.markChoice();
  }

  choose(labels) {
    this.shown = labels;
    this.markChoice();
    return this.draw();
  }

  markChoice() {
    this.buttons.forEach((button, place) =>
      button.setAttribute("aria-pressed", this.shown.includes(this.labels[place])),
    );
  }

  zoom(source, x, y) {
    for (const panel of this.panels) {
      if (panel === source) panel.zoomTo(x, y);
      else if (panel.linked && source.linked) panel.zoomTo(x, panel.domains.y);
    }
    this.root.querySelector("[data-action=reset]").hidden = false;
  }

  reset() {
    for (const panel of this.panels) panel.zoomTo(null, null);
    this.root.querySelector("[data-action=reset]").hidden = true;
  }

  // The whole figure as the harness saves it, but with the reader's choice of methods.
  async picture(kind) {
    const params = withParams(this.chart, { shown: this.shown });
    const spec = structuredClone({ ...this.chart, params, datasets: this.datasets });
    const { view } = await vegaEmbed(element("div"), spec, EMBEDDING);
    return view.toImageURL(kind, kind === "png" ? 2 : 1);
  }
}

class FigurePanel {
  constructor(figure, spec, columns, linked) {
    Object.assign(this, { figure, spec, linked, domains: { x: null, y: null }, axes: [] });
    this.canvas = element("div");
    this.spot = element("div", { className: "spot", hidden: true });
    this.box = element("div", { className: "box", hidden: true });
    this.root = element("div", { className: "panel" }, this.canvas, this.spot, this.box);
    this.root.style.setProperty("--span", figure.root.matches(".half") ? 12 : 12 / columns);
    this.root.style.setProperty("--narrow-span", columns > 3 ? 6 : 12);
    this.root.onpointerdown = (event) => this.press(event);
    this.root.onpointermove = (event) => (this.start ? this.drag(event) : this.hover(event));
    this.root.onpointerup = (event) => this.release(event);
    this.root.onpointercancel = () => this.endDrag();
    this.root.onpointerleave = (event) => {
      this.wasClicked = false;
      if (event.pointerType !== "touch") this.leave();
    };
    this.root.ondblclick = () => figure.reset();
    this.root.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  async draw() {
    const { chart, datasets, shown } = this.figure;
    const [width, height] = [this.root.clientWidth, this.spec.height];
    const spec = {
      ...this.spec,
      data: { values: structuredClone(datasets[this.spec.data.name]) },
      params: withParams(chart, { shown, label_width: Math.min(260, 0.27 * width) }),
      config: chart.config,
      autosize: { type: "fit-x", contains: "padding" },
      padding: PADDING,
      width,
      height: height.step ? height.step * Math.max(1, shown.length) : height,
    };
    const patch = (compiled) => this.withZoom(compiled);
    const { view } = await vegaEmbed(this.canvas, spec, { ...EMBEDDING, patch });
    this.view?.finalize();
    Object.assign(this, { view, points: null });
  }

  withZoom(spec) {
    const isContinuous = (scale) => ["linear", "log", "utc"].includes(scale.type);
    const scales = spec.scales.filter((s) => ["x", "y"].includes(s.name) && isContinuous(s));
    this.axes = this.figure.chart.usermeta.zooms ? scales.map((scale) => scale.name) : [];
    this.root.classList.toggle("zoomable", this.axes.length > 0);
    for (const scale of scales) scale.domainRaw = { signal: `zoom_${scale.name}` };
    for (const mark of spec.marks) mark.clip = { signal: "!!(zoom_x || zoom_y)" };
    spec.signals.push(...["x", "y"].map((a) => ({ name: `zoom_${a}`, value: this.domains[a] })));
    return spec;
  }

  zoomTo(x, y) {
    this.domains = { x, y };
    this.points = null;
    this.leave();
    this.view.signal("zoom_x", x).signal("zoom_y", y).resize().runAsync();
  }

  // Zooms each axis to the values at two of its pixels; `ends` gives null to leave it alone.
  zoomAlong(ends) {
    const [x, y] = ["x", "y"].map((axis) => {
      const pixels = this.axes.includes(axis) && ends(axis);
      if (!pixels) return this.domains[axis];
      return pixels.map((pixel) => +this.view.scale(axis).invert(pixel)).sort((a, b) => a - b);
    });
    if (x !== this.domains.x || y !== this.domains.y) this.figure.zoom(this, x, y);
  }

  // From the panel's corner to that of its axes.
  get origin() {
    const [x, y] = this.view.origin();
    return { x: x + PADDING, y: y + PADDING };
  }

  get size() {
    return { x: this.view.width(), y: this.view.height() };
  }

  locate(event) {
    const corner = this.root.getBoundingClientRect();
    const within = (axis, pixel) => Math.max(0, Math.min(this.size[axis], pixel - this.origin[axis]));
    return { x: within("x", event.clientX - corner.left), y: within("y", event.clientY - corner.top) };
  }

  press(event) {
    if (!this.view || event.button) return;
    this.hover(event);
    if (!this.axes.length) return;
    this.wasClicked = true;
    this.start = this.locate(event);
    this.root.setPointerCapture(event.pointerId);
  }

  dragged(event, axis) {
    const ends = [this.start[axis], this.locate(event)[axis]].sort((a, b) => a - b);
    return this.axes.includes(axis) && ends[1] - ends[0] >= SHORTEST_DRAG ? ends : null;
  }

  drag(event) {
    const [x, y] = ["x", "y"].map((axis) => this.dragged(event, axis));
    this.box.hidden = !x && !y;
    if (this.box.hidden) return;
    this.leave();
    const [left, right] = x ?? [0, this.size.x];
    const [top, bottom] = y ?? [0, this.size.y];
    Object.assign(this.box.style, {
      left: `${this.origin.x + left}px`,
      top: `${this.origin.y + top}px`,
      width: `${right - left}px`,
      height: `${bottom - top}px`,
    });
  }

  release(event) {
    if (this.start) this.zoomAlong((axis) => this.dragged(event, axis));
    this.endDrag();
  }

  endDrag() {
    this.start = null;
    this.box.hidden = true;
  }

  // Until the panel is clicked, the wheel scrolls the page. A trackpad's pinch comes with ctrlKey.
  wheel(event) {
    if (!(this.wasClicked || event.ctrlKey || event.metaKey) || !this.axes.length) return;
    event.preventDefault();
    const at = this.locate(event);
    const factor = Math.exp(Math.max(-50, Math.min(50, event.deltaY)) / 200);
    this.zoomAlong((axis) => [0, this.size[axis]].map((end) => at[axis] + factor * (end - at[axis])));
  }

  hover(event) {
    if (!this.view) return;
    const at = this.locate(event);
    const isInView = ({ x, y }) => x >= -1 && x <= this.size.x + 1 && y >= -1 && y <= this.size.y + 1;
    this.points ??= pointsOf(this.view.scenegraph().root).filter(isInView);
    let [nearest, least] = [null, Infinity];
    for (const point of this.points) {
      const distance = point.cell?.contains(at.x, at.y) ? 0 : Math.hypot(point.x - at.x, point.y - at.y);
      if (distance <= least) [nearest, least] = [point, distance];
    }
    if (!nearest) return this.leave();
    this.spot.hidden = Boolean(nearest.cell);
    this.spot.style.left = `${this.origin.x + nearest.x}px`;
    this.spot.style.top = `${this.origin.y + nearest.y}px`;
    const isBeside = (p) => p !== nearest && p.onLine && Math.abs(p.x - nearest.x) < 1e-6;
    const others = nearest.onLine ? this.points.filter(isBeside).sort((a, b) => a.y - b.y) : [];
    const compared = others.map(({ values }) => [values.method, Object.values(values).at(-1)]);
    showTip(event, Object.entries(nearest.values), compared.slice(0, MOST_COMPARED));
  }

  leave() {
    this.spot.hidden = true;
    document.getElementById("tip").hidden = true;
  }
}

// Every drawn value that the chart gives a tooltip, with its place.
function pointsOf(mark) {
  if (mark.marktype === "group") return mark.items.flatMap((group) => group.items.flatMap(pointsOf));
  return mark.items
    .filter((item) => item.tooltip && item.defined !== false)
    .map(({ x, y, bounds, tooltip }) => {
      const point = { x, y, values: tooltip, onLine: mark.marktype === "line" };
      if (mark.marktype !== "rect") return point;
      return { ...point, cell: bounds, x: (bounds.x1 + bounds.x2) / 2, y: (bounds.y1 + bounds.y2) / 2 };
    });
}

function showTip(event, values, others) {
  const lines = (pairs) =>
    pairs.flatMap(([name, value]) => [element("span", {}, name), element("b", {}, value)]);
  const tip = document.getElementById("tip");
  tip.replaceChildren(...lines(values), ...(others.length ? [element("hr")] : []), ...lines(others));
  tip.hidden = false;
  tip.style.left = "0";
  const beside = (pointer, size, room) =>
    `${Math.max(0, pointer + 16 + size < room ? pointer + 16 : pointer - 16 - size)}px`;
  tip.style.left = beside(event.clientX, tip.offsetWidth, innerWidth);
  tip.style.top = beside(event.clientY, tip.offsetHeight, innerHeight);
}

function swatch({ colour, dash, symbol }) {
  const shapes = {
    line: `<path d="M0 5H24" stroke="${colour}" stroke-width="2.5" stroke-dasharray="${dash}"/>`,
    area: `<rect width="24" height="10" fill="${colour}"/>`,
    dot: `<circle cx="5" cy="5" r="4.5" fill="${colour}"/>`,
    triangle: `<path d="M0 1H10L5 10Z" fill="${colour}"/>`,
  };
  const width = ["line", "area"].includes(symbol) ? 24 : 10;
  const holder = element("span", { innerHTML: `<svg width="${width}" height="10">${shapes[symbol]}</svg>` });
  return holder.firstChild;
}
