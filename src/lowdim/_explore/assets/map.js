// One map. Bokeh draws it, and pans and zooms it.
//
// What is lit up lies on Bokeh's overlay, so that a click does not redraw every dot.

const INK = "#1c2430";

// In pixels: how near the pointer must be to a dot, and how far a click may slip.
const REACH = 12;
const SLIP = 4;

// The map's margin, in pixels.
const MARGIN = 34;

// The dots cover this share of the map's area, within these diameters in pixels.
const COVER = 0.2;
const DIAMETERS = [2, 9];

// Lit dots have an edge, so that pale ones stand out. More edges than this would merge.
const MOST_EDGED = 1500;

// With fewer dots than this, a plain canvas is fast enough.
const WEBGL_ROWS = 20_000;

/** Where the processor stands in for a graphics card, a plain canvas is faster. */
function hasGraphicsCard() {
  const gl = document
    .createElement("canvas")
    .getContext("webgl", { failIfMajorPerformanceCaveat: true });
  if (!gl) return false;
  const info = gl.getExtension("WEBGL_debug_renderer_info");
  const renderer = gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER);
  return !/swiftshader|llvmpipe|software|basic render/i.test(renderer);
}

class MapView {
  /** `actions` has hover(row, event), click(row), lasso(rows, isAdded) and isLassoing(). */
  constructor(map, caption, names, backend, actions) {
    Object.assign(this, { map, caption, names, backend, actions, rows: [] });
    this.ring = element("div.ring", { hidden: true });
    this.loop = document.createElementNS("http://www.w3.org/2000/svg", "polygon");
    const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
    svg.append(this.loop);
    this.plot = element("div.plot");
    this.element = element("div.map", {}, this.plot, names?.element, svg, this.ring, caption);
    this.#listen();
  }

  /** Call this once the element is in the page. */
  async open() {
    [this.xRange, this.yRange] = [new Bokeh.Range1d(), new Bokeh.Range1d()];
    this.fit();
    const zoom = new Bokeh.WheelZoomTool({ zoom_on_axis: false, maintain_focus: false });
    const figure = Bokeh.Plotting.figure({
      x_range: this.xRange,
      y_range: this.yRange,
      x_axis_type: null,
      y_axis_type: null,
      tools: [new Bokeh.PanTool(), zoom],
      active_scroll: zoom,
      toolbar_location: null,
      sizing_mode: "stretch_both",
      min_border: 0,
      outline_line_color: null,
      output_backend: this.backend,
      lod_threshold: 10_000,
      lod_factor: Math.max(2, Math.ceil(this.map.x.length / 10_000)),
      lod_timeout: 250,
      lod_interval: 5000,
    });
    const layer = (method, columns, look) => {
      const source = new Bokeh.ColumnDataSource({
        data: Object.fromEntries(columns.map((name) => [name, []])),
      });
      const fields = Object.fromEntries(columns.map((name) => [name, { field: name }]));
      return figure[method]({ ...fields, ...look, source });
    };
    const dot = ["x", "y", "fill_color"];
    const over = { level: "overlay" };
    this.dots = layer("scatter", dot, { line_color: null, fill_alpha: 0.85 });
    const veil = { fill_color: "white", fill_alpha: 0.78, line_color: null, ...over };
    this.veil = layer("quad", ["left", "right", "bottom", "top"], veil);
    this.links = layer("segment", ["x0", "y0", "x1", "y1"], {
      line_color: INK,
      line_alpha: 0.5,
      ...over,
    });
    this.lit = layer("scatter", dot, { line_color: INK, line_width: 0.6, ...over });
    this.ringed = layer("scatter", [...dot, "size", "line_width"], { line_color: INK, ...over });
    this.#sizeDots();

    this.view = await Bokeh.Plotting.show(figure, this.plot);
    for (const range of [this.xRange, this.yRange]) range.change.connect(() => this.#moved());
    new ResizeObserver(() => this.#resized()).observe(this.element);
  }

  /** Show the whole map, with a unit as long on both axes. */
  fit() {
    const { width, height } = (this.box = this.element.getBoundingClientRect());
    const reach = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 1e-3);
    const room = (side) => Math.max(side - 2 * MARGIN, side / 2, 1);
    this.fitScale = Math.min(room(width) / reach(this.map.x), room(height) / reach(this.map.y)) / 2;
    this.#look(0, 0, this.fitScale);
  }

  /** Draw these rows, in this order. */
  draw(rows, coloring) {
    Object.assign(this, { rows, coloring });
    this.dots.data_source.data = this.#columns(rows);
    this.names?.place(this);
  }

  /** Fade all but some rows, or all but one and its neighbours. Without either, none. */
  light({ rows = null, row = null, neighbors = [] } = {}) {
    const ringed = row === null ? [] : [...neighbors, row];
    const { x, y } = this.map;
    // The map lies between −1 and 1.
    const [low, high] = rows || neighbors.length ? [[-9], [9]] : [[], []];
    this.veil.data_source.data = { left: low, right: high, bottom: low, top: high };
    this.lit.glyph.line_alpha = rows?.length > MOST_EDGED ? 0 : 0.6;
    this.lit.data_source.data = this.#columns(rows ?? []);
    this.links.data_source.data = {
      x0: Array.from(neighbors, () => x[row]),
      y0: Array.from(neighbors, () => y[row]),
      x1: Array.from(neighbors, (other) => x[other]),
      y1: Array.from(neighbors, (other) => y[other]),
    };
    this.ringed.data_source.data = {
      ...this.#columns(ringed),
      size: ringed.map((each) => (each === row ? 14 : 9)),
      line_width: ringed.map((each) => (each === row ? 2.5 : 1)),
    };
    this.reachable = ringed;
  }

  /** Put a ring around a row, or around none if it is null. */
  point(row) {
    this.ring.hidden = row === null;
    if (row === null) return;
    const [left, top] = this.pixelOf(row);
    Object.assign(this.ring.style, { left: `${left}px`, top: `${top}px` });
  }

  /** Pixels to one unit of the map. */
  get scale() {
    return this.box.width / (this.xRange.end - this.xRange.start);
  }

  pixelOf(row) {
    return this.pixelAt(this.map.x[row], this.map.y[row]);
  }

  pixelAt(x, y) {
    return [(x - this.xRange.start) * this.scale, (this.yRange.end - y) * this.scale];
  }

  /** The boxes that names must keep clear of. */
  obstacles() {
    if (!this.caption) return [];
    const { offsetLeft, offsetTop, offsetWidth, offsetHeight } = this.caption;
    return [{ left: offsetLeft, top: offsetTop, width: offsetWidth, height: offsetHeight }];
  }

  #placeOf([left, top]) {
    return [this.xRange.start + left / this.scale, this.yRange.end - top / this.scale];
  }

  #look(x, y, scale) {
    const [across, up] = [this.box.width, this.box.height].map((side) => (side || 1) / scale / 2);
    this.yRange.setv({ start: y - up, end: y + up });
    this.xRange.setv({ start: x - across, end: x + across });
  }

  /** Magnify by a factor, and move what is at one pixel to another. */
  #shift(from, to, factor = 1) {
    const [x, y] = this.#placeOf(from);
    const scale = this.scale * factor;
    const [across, down] = [this.box.width / 2 - to[0], this.box.height / 2 - to[1]];
    this.#look(x + across / scale, y - down / scale, scale);
  }

  #resized() {
    const { width, height } = this.element.getBoundingClientRect();
    if (!width || !height || (width === this.box.width && height === this.box.height)) return;
    const middle = this.#placeOf([this.box.width / 2, this.box.height / 2]);
    const zoom = this.scale / this.fitScale;
    this.fit();
    // A page in a hidden tab of a notebook opens with no size at all.
    if (zoom > 0) this.#look(...middle, zoom * this.fitScale);
  }

  #moved() {
    this.actions.hover(null);
    cancelAnimationFrame(this.placing);
    this.placing = requestAnimationFrame(() => this.names?.place(this));
    clearTimeout(this.settling);
    this.settling = setTimeout(() => this.#sizeDots(), 200);
  }

  /** Dots grow as the view closes in, until they are easy to point at. */
  #sizeDots() {
    const { width, height } = this.box;
    const zoom = Math.max(1, this.scale / this.fitScale || 1);
    const natural = Math.sqrt((COVER * zoom * width * height) / this.map.x.length);
    const size = Math.round(5 * Math.min(DIAMETERS[1], Math.max(DIAMETERS[0], natural))) / 5;
    if (size === this.size) return;
    this.size = size;
    this.dots.glyph.size = size;
    this.lit.glyph.size = Math.max(size + 1, 3);
  }

  #columns(rows) {
    const count = rows.length;
    const [x, y, colors] = [
      new Float32Array(count),
      new Float32Array(count),
      new Uint32Array(count),
    ];
    for (let at = 0; at < count; at++) {
      x[at] = this.map.x[rows[at]];
      y[at] = this.map.y[rows[at]];
      colors[at] = this.coloring.colorOf(rows[at], this.map);
    }
    return { x, y, fill_color: colors };
  }

  /** The row nearest to a pixel, if it is within reach. Of several, the one on top. */
  #rowAt(pixel) {
    const [px, py] = this.#placeOf(pixel);
    const { x, y } = this.map;
    let [best, least] = [null, (REACH / this.scale) ** 2];
    for (const rows of [this.rows, this.reachable ?? []]) {
      for (let at = 0; at < rows.length; at++) {
        const distance = (x[rows[at]] - px) ** 2 + (y[rows[at]] - py) ** 2;
        if (distance <= least) [best, least] = [rows[at], distance];
      }
    }
    return best;
  }

  /** The rows on view that lie inside a loop of pixels. */
  #rowsInside(pixels) {
    const corners = pixels.map((pixel) => this.#placeOf(pixel));
    const [xs, ys] = [0, 1].map((axis) => Float64Array.from(corners, (corner) => corner[axis]));
    const [left, right, low, high] = [xs, ys].flatMap((all) => [
      Math.min(...all),
      Math.max(...all),
    ]);
    return this.rows.filter((row) => {
      const [x, y] = [this.map.x[row], this.map.y[row]];
      if (x < left || x > right || y < low || y > high) return false;
      // A ray from an inner point crosses the loop an odd number of times.
      let isInside = false;
      for (let a = xs.length - 1, b = 0; b < xs.length; a = b++) {
        if (ys[a] > y === ys[b] > y) continue;
        if (x < xs[a] + ((y - ys[a]) / (ys[b] - ys[a])) * (xs[b] - xs[a])) isInside = !isInside;
      }
      return isInside;
    });
  }

  #listen() {
    let path = null; // The pointer's way since it went down.
    let isLasso = false;
    let name = null; // The name on which it went down. Bokeh does not see what happens there.
    const pixelAt = (event) => {
      const { left, top } = this.element.getBoundingClientRect();
      return [event.clientX - left, event.clientY - top];
    };
    const end = () => {
      path = null;
      this.loop.setAttribute("points", "");
    };
    // These come before Bokeh's own listeners, which must not pan during a lasso.
    const on = (type, listener) => this.element.addEventListener(type, listener, true);
    on("pointerdown", (event) => {
      if (event.button !== 0) return;
      path = [pixelAt(event)];
      isLasso = event.shiftKey || this.actions.isLassoing();
      name = event.target.closest(".name");
      if (!isLasso && !name) return;
      event.stopPropagation();
      this.element.setPointerCapture(event.pointerId);
    });
    on("pointermove", (event) => {
      if (!event.buttons) end();
      if (path && name && !isLasso) this.#shift(path.at(-1), pixelAt(event));
      const row = path || event.target.closest(".name") ? null : this.#rowAt(pixelAt(event));
      this.element.classList.toggle("over-row", row !== null);
      this.actions.hover(row, event);
      path?.push(pixelAt(event));
      if (path && isLasso) this.loop.setAttribute("points", path.join(" "));
    });
    on("pointerup", (event) => {
      if (!path) return;
      const [x, y] = path[0];
      if (path.every(([left, top]) => Math.hypot(left - x, top - y) <= SLIP)) {
        if (name?.isConnected) this.names.select(name);
        else this.actions.click(this.#rowAt(path[0]));
      } else if (isLasso) {
        this.actions.lasso(this.#rowsInside(path), event.shiftKey);
      }
      end();
    });
    on("pointercancel", end);
    on("wheel", (event) => {
      if (!event.target.closest(".name")) return;
      event.preventDefault();
      this.#shift(pixelAt(event), pixelAt(event), Math.exp(-event.deltaY / 600));
    });
    on("mousedown", (event) => {
      // The page takes the keyboard, or else Bokeh would, and frame the map.
      event.preventDefault();
      document.activeElement.blur();
      window.focus();
    });
    this.element.addEventListener("pointerleave", () => this.actions.hover(null));
  }
}
