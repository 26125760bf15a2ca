// The page's state, and how the controls change it.

// A search waits this many milliseconds for the next letter.
const TYPING_PAUSE = 150;

// The tooltip's distance from the pointer, in pixels.
const TOOLTIP_OFFSET = 14;

// Maps are easier to compare side by side, so each row of them discounts their size.
const STACKED = 0.8;

class Explorer {
  selection = null; // Some rows, and where they came from.
  row = null; // The row that was clicked. It hides the selection until it is closed.
  hovered = null;
  isVeiled = true; // Whether the rows outside the selection are faded.

  constructor(data) {
    this.data = data;
    this.order = shuffled(data.n);
    if (data.groups) prepareGroups(data.groups);
    this.actions = {
      hover: (row, event) => this.hover(row, event),
      click: (row) => (row === null ? this.close() : this.open(row)),
      close: () => this.close(),
      select: (rows, source) => this.select(rows, source),
      lasso: (rows, isAdded) => this.lasso(rows, isAdded),
      colorBy: (coloring) => this.colorBy(coloring),
      redraw: () => this.redraw(),
      isLassoing: () => document.body.classList.contains("lassoing"),
    };
  }

  async start() {
    const { data } = this;
    const sample = data.n < data.total ? `${whole(data.n)} of ` : "";
    byId("count").textContent = sample + counted(data.total, "row");
    Object.assign(byId("notes"), { textContent: data.notes.join(" "), hidden: !data.notes.length });
    this.#wireControls();
    this.#chooseColors();
    this.#showLegend();

    const backend = data.n > WEBGL_ROWS && hasGraphicsCard() ? "webgl" : "canvas";
    this.views = data.maps.map((map, panel) => {
      const names = data.groups && new NameLayer(data.groups, panel, this.actions);
      return new MapView(map, this.#caption(map), names, backend, this.actions);
    });
    fill(
      byId("maps"),
      this.views.map((view) => view.element),
    );
    this.#arrange();
    addEventListener("resize", () => this.#arrange());
    await Promise.all(this.views.map((view) => view.open()));
    this.redraw();
    await this.drawn();
  }

  /** Resolves once all changes are on the screen. */
  async drawn() {
    const frame = () => new Promise(requestAnimationFrame);
    await frame();
    await Promise.all(this.views.map(({ view }) => view.ready));
    await frame();
  }

  redraw() {
    const { coloring } = this;
    const shown = this.order.filter((row) => !coloring.isHidden(row));
    // Noise and missing values go underneath.
    const isGrey = (row) => coloring.colorOf(row, this.data.maps[0]) === GREY;
    const grey = shown.filter(isGrey);
    shown.set(
      shown.filter((row) => !isGrey(row)),
      grey.length,
    );
    shown.set(grey);
    for (const view of this.views) view.draw(shown, coloring);
    this.#showFocus();
  }

  hover(row, event) {
    const tip = byId("tooltip");
    if (row !== this.hovered) {
      this.hovered = row;
      for (const view of this.views) view.point(row);
      tip.hidden = row === null;
      if (row !== null) fill(tip, tooltip(this.data, row, this.coloring));
    }
    if (row === null) return;
    const beside = (at, size, room) => {
      const fits = at + TOOLTIP_OFFSET + size < room;
      return `${Math.max(0, fits ? at + TOOLTIP_OFFSET : at - TOOLTIP_OFFSET - size)}px`;
    };
    tip.style.left = beside(event.clientX, tip.offsetWidth, innerWidth);
    tip.style.top = beside(event.clientY, tip.offsetHeight, innerHeight);
  }

  open(row) {
    this.row = row;
    this.hover(null);
    this.#showFocus();
  }

  select(rows, source, query = "") {
    const features = query && this.data.features ? findFeatures(this.data, query, FOUND_FEATURES) : [];
    [this.selection, this.row] = [rows && { rows, source, features }, null];
    this.isVeiled = rows?.length > 0 || !features.length;
    if (!query) byId("search").value = "";
    this.#showFocus();
  }

  /** Colour by a feature, over the whole map. The menu lists it until another is chosen. */
  colorBy(coloring) {
    const menu = byId("color");
    this.featureOption?.remove();
    menu.append((this.featureOption = element("option", {}, clipped(coloring.name, 60))));
    this.featureOption.selected = true;
    byId("color-by").hidden = false;
    [this.coloring, this.isVeiled] = [coloring, false];
    const { scrollTop } = byId("details");
    this.#showLegend();
    this.redraw();
    byId("details").scrollTop = scrollTop;
  }

  lasso(rows, isAdded) {
    const isIn = maskOf(rows, this.data.n);
    if (isAdded) this.selection?.rows.forEach((row) => (isIn[row] = 1));
    const all = rowsWhere(this.data.n, (row) => isIn[row]);
    this.select(all.length ? all : null, "Selected with the lasso");
  }

  /** Back from a row to the selection, or from that to nothing. */
  close() {
    if (this.row === null) this.select(null);
    else this.open(null);
  }

  #showFocus() {
    const { data, row, selection, coloring, actions } = this;
    let [lit, panel] = [{}, helpPanel(data)];
    if (row !== null) {
      lit = { row, neighbors: data.neighbors ? neighborsOf(data, row) : [] };
      panel = rowPanel(data, row, coloring, actions);
    } else if (selection) {
      const isIn = maskOf(selection.rows, data.n);
      if (this.isVeiled) lit = { rows: this.order.filter((each) => isIn[each]) };
      panel = selectionPanel(data, selection, coloring, actions);
    }
    for (const view of this.views) view.light(lit);
    document.body.classList.toggle("has-focus", row !== null || Boolean(selection));
    fill(byId("details"), panel);
    byId("details").scrollTop = 0;
  }

  #showLegend() {
    fill(byId("legend"), this.coloring.legend(this.actions));
    byId("legend").hidden = !byId("legend").firstChild;
  }

  #caption({ name, auc, kept }) {
    if (!kept && this.data.maps.length === 1) return null;
    const noun = element("span.noun", {}, " of neighbours");
    return element(
      "div.caption.line",
      {},
      element("b", {}, name === "map" ? "The map" : name),
      kept && element("span.muted", {}, `keeps ${percent(meanOf(kept) || 0)}`, noun),
      auc !== null && element("span.muted.auc", {}, `AUC ${auc.toFixed(3)}`),
    );
  }

  /** In as many columns as makes the maps largest. */
  #arrange() {
    const { width, height } = byId("maps").getBoundingClientRect();
    const count = this.views.length;
    const side = (columns) => Math.min(width / columns, height / Math.ceil(count / columns));
    const choices = Array.from({ length: count }, (_, at) => at + 1);
    const worth = (columns) => side(columns) * STACKED ** Math.ceil(count / columns);
    const best = choices.reduce((a, b) => (worth(b) > worth(a) ? b : a));
    byId("maps").style.gridTemplateColumns = `repeat(${best}, 1fr)`;
  }

  #chooseColors() {
    const { data } = this;
    const choices = colorChoices(data);
    const made = [];
    const menu = byId("color");
    const choose = () =>
      (this.coloring = made[menu.selectedIndex] ??= choices[menu.selectedIndex][1]());
    fill(
      menu,
      choices.map(([name]) => element("option", {}, clipped(name, 60))),
    );
    const hasFewClasses = ({ kind, levels }) =>
      kind === "classes" && levels.length <= MIXED_CLASSES;
    // The groups, or else the next choice, follow the fields.
    const first = data.color ?? (data.groups ? -1 : data.fields.findIndex(hasFewClasses));
    menu.selectedIndex = first < 0 ? data.fields.length : first;
    byId("color-by").hidden = choices.length < 2;
    choose();
    menu.onchange = () => {
      this.featureOption?.remove();
      this.isVeiled = true;
      choose();
      this.#showLegend();
      this.redraw();
    };
  }

  #wireControls() {
    for (const id of ["pan", "lasso"]) {
      byId(id).onclick = () => {
        document.body.classList.toggle("lassoing", id === "lasso");
        for (const each of ["pan", "lasso"]) byId(each).ariaPressed = each === id;
      };
    }
    byId("reset").onclick = () => this.views.forEach((view) => view.fit());
    addEventListener("keydown", ({ key }) => key === "Escape" && this.close());

    const box = byId("search");
    box.hidden = !textFields(this.data).length && !this.data.features;
    box.oninput = () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => {
        const query = box.value.trim();
        const rows = query
          ? search(this.data, query).filter((row) => !this.coloring.isHidden(row))
          : null;
        this.select(rows, `Containing “${query}”`, query);
      }, TYPING_PAUSE);
    };
  }
}

/** An order in which no class is drawn over all the others. It is the same each time. */
function shuffled(n) {
  const order = Uint32Array.from({ length: n }, (_, at) => at);
  for (let at = n - 1, state = 1; at > 0; at--) {
    state = (state * 48271) % 2147483647; // Park and Miller's generator.
    const other = state % (at + 1);
    [order[at], order[other]] = [order[other], order[at]];
  }
  return order;
}

try {
  // The browser's console, and the tests, reach the page through this name.
  window.explorer = new Explorer(await unpack(byId("data").textContent));
  byId("data").remove();
  await window.explorer.start();
  document.body.ariaBusy = false;
} catch (error) {
  fill(
    byId("maps"),
    element("p", { id: "status" }, `This browser cannot show the page: ${error.message}`),
  );
  throw error;
}
