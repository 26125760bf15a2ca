// What the panel and the tooltip say.

// How much of each is shown.
const TOOLTIP_FIELDS = 8;
const TOOLTIP_LETTERS = 200;
const LEADING_FEATURES = 8;
const LISTED_ROWS = 16;
const MIXED_CLASSES = 30;
const FOUND_FEATURES = 8;

// An effect of this size gets the longest bar, in pixels.
const FULL_EFFECT = 3;
const BAR_PIXELS = 40;

const fieldsOf = (data) => (data.groups ? [data.groups.field, ...data.fields] : data.fields);

function fieldList(fields, row, letters = Infinity) {
  return element(
    "dl.fields",
    {},
    fields.map((field) => {
      const text = shownText(field, row);
      const value = text === null ? element("span.muted", {}, "missing") : clipped(text, letters);
      return [line(field.name, "dt"), element("dd", {}, value)];
    }),
  );
}

function tooltip(data, row, coloring) {
  const fields = fieldsOf(data).filter(
    (field, at) => at < TOOLTIP_FIELDS || field === coloring.field,
  );
  const heading = element("h2", {}, clipped(rowName(data, row), TOOLTIP_LETTERS));
  return [
    data.images && pictureOf(data.images, row),
    element("div", {}, heading, fieldList(fields, row, TOOLTIP_LETTERS)),
  ];
}

function helpPanel(data) {
  const steps = [
    ["Hover", "to see what a dot is"],
    [
      "Click",
      data.neighbors
        ? "to light up its true neighbours, wherever the map put them"
        : "to keep it in view",
    ],
    [
      "Lasso",
      `or Shift-drag, to ${data.features ? "see what sets some rows apart" : "select and download some rows"}`,
    ],
    data.groups && ["Click a name", "to select its group"],
    data.features && ["Search", "for a feature, to colour the map by it"],
    ["Scroll", `to zoom${data.groups?.levels[1] ? " in on finer groups" : ""}, and drag to pan`],
  ].filter(Boolean);
  const terms = steps.map(([step, use]) => [element("dt", {}, step), element("dd", {}, use)]);
  return [element("h2", {}, "Look into the map"), element("dl.help", {}, terms)];
}

function panelHead(title, actions, ...buttons) {
  const close = element(
    "button.plain",
    { title: "Close (Esc)", ariaLabel: "Close", onclick: actions.close },
    "✕",
  );
  return element(
    "div.head",
    {},
    element("h2", {}, clipped(title, TOOLTIP_LETTERS)),
    buttons,
    close,
  );
}

/** A button that points at its row on the maps, and opens it. */
function rowButton(row, actions, ...children) {
  return element(
    "button.plain",
    {
      onclick: () => actions.click(row),
      onpointerenter: (event) => actions.hover(row, event),
      onpointerleave: () => actions.hover(null),
    },
    children,
  );
}

function listedRow(data, row, coloring, actions) {
  // Without a label, the field that best tells rows apart says more than a number.
  const fields = textFields(data).toSorted((a, b) => b.levels.length - a.levels.length);
  const name = (!data.labels && fields.length && cellText(fields[0], row)) || rowName(data, row);
  const { field } = coloring;
  const value = field && field !== data.groups?.field && shownText(field, row);
  return rowButton(
    row,
    actions,
    data.images && pictureOf(data.images, row),
    swatch(coloring.colorOf(row, data.maps[0])),
    element("span.line", {}, clipped(name, TOOLTIP_LETTERS)),
    value !== name && value && element("span.line.muted", {}, clipped(value, TOOLTIP_LETTERS)),
  );
}

function rowPanel(data, row, coloring, actions) {
  const card = element(
    "div.card",
    {},
    data.images && pictureOf(data.images, row),
    fieldList(fieldsOf(data), row),
  );
  const parts = [panelHead(rowName(data, row), actions), card];
  if (!data.neighbors) return parts;

  const neighbors = Array.from(neighborsOf(data, row));
  const kept = data.maps.map(({ name, kept }) => {
    const count = Math.round(kept[row] * neighbors.length) || 0;
    return `${data.maps.length > 1 ? name : "the map"} keeps ${count}`;
  });
  const nearest = data.neighbors.length / data.n;
  return [
    parts,
    element("h3", {}, `Its ${counted(neighbors.length, "true neighbour")}, nearest first`),
    element(
      "p.kept",
      {},
      `Among the ${nearest} nearest dots, ${new Intl.ListFormat("en").format(kept)}.`,
    ),
    element(
      "div.rows",
      {},
      neighbors.map((other) => listedRow(data, other, coloring, actions)),
    ),
  ];
}

/** A feature's name, which colours the map by it. */
function featureButton({ name, coloring }, current, actions) {
  return element(
    "button.plain.feature.line",
    {
      title: `Colour the map by ${clipped(name, 500)}`,
      ariaPressed: name === current.name,
      onclick: () => actions.colorBy(coloring()),
    },
    clipped(name, 500),
  );
}

function selectionPanel(data, { rows, source, features }, coloring, actions) {
  const found = features.length > 0 && [
    element("h3", {}, "Colour by a feature"),
    element(
      "div.found",
      {},
      features.map((feature) => featureButton(feature, coloring, actions)),
    ),
  ];
  if (!rows.length) return [panelHead(found ? "Features" : "No rows", actions), line(source, "p"), found];
  const save = element(
    "button",
    { id: "download", onclick: () => download(data, rows) },
    "Download CSV",
  );
  const hasRest = rows.length < data.n;
  const classes = coloring.tally?.(rows);
  return [
    panelHead(counted(rows.length, "row"), actions, save),
    element("div.muted", {}, line(source, "p")),
    found,
    classes && classes[0].name !== source && mixOf(coloring.name, classes, rows.length),
    hasRest && data.features && effectTable(leadingFeatures(data, rows, LEADING_FEATURES), coloring, actions),
    hasRest && data.neighbors && rows.length > 1 && cohesionOf(data, rows),
    examplesOf(data, rows, coloring, actions),
  ];
}

function mixOf(title, classes, total) {
  const parts = classes.slice(0, MIXED_CLASSES).map(({ color, count }) =>
    element("span", {
      style: { width: `${(100 * count) / total}%`, background: cssColor(color) },
    }),
  );
  const largest = classes
    .slice(0, 3)
    .map(({ name, count }) => `${clipped(name, 40)} (${percent(count / total)})`);
  const text = `${title}: ${largest.join(", ")}${classes.length > 3 ? ", …" : ""}`;
  return [element("div.mix", {}, parts), element("div.muted", {}, line(text, "p"))];
}

function effectTable(features, coloring, actions) {
  const heading = element("h3", {}, "What sets them apart");
  if (!features.length) return [heading, element("p.muted", {}, "No feature does.")];
  const rows = features.map((feature) => {
    const { effect, inside, outside, deviation, isDate, isShare } = feature;
    const width = `${BAR_PIXELS * Math.min(1, Math.abs(effect) / FULL_EFFECT)}px`;
    const bar = element(effect < 0 ? "span.bar.below" : "span.bar", { style: { width } });
    const size = `${effect < 0 ? "−" : "+"}${Math.abs(effect).toFixed(2)}`;
    const means = [inside, outside].map((mean) => {
      const text = isDate ? dayText(mean) : isShare ? percent(mean) : meanText(mean, deviation);
      return element("td.figure", { title: text }, text);
    });
    return element(
      "tr",
      {},
      element("td.line", {}, featureButton(feature, coloring, actions)),
      element("td.figure", {}, element("span.effect", {}, bar, size)),
      means,
    );
  });
  const head = [
    ["", ""],
    ["effect", "The difference of the two means, in standard deviations"],
    ["inside", "The mean of these rows"],
    ["outside", "The mean of all other rows"],
  ].map(([name, title]) => element("th", { title }, name));
  return [
    heading,
    element("table", {}, element("thead", {}, element("tr", {}, head)), element("tbody", {}, rows)),
  ];
}

/** Digits below a hundredth of the feature's deviation say nothing. */
function meanText(mean, deviation) {
  const step = 10 ** Math.floor(Math.log10(deviation / 100));
  return rounded(Math.round(mean / step) * step, deviation / 10).replace(/^-/, "−");
}

function cohesionOf(data, rows) {
  const chance = (rows.length - 1) / (data.n - 1);
  return [
    element("h3", {}, "Are they a group in the data?"),
    element(
      "p.cohesion",
      {},
      element("b", {}, percent(cohesion(data, rows))),
      ` of their true neighbours are among them. Chance would give ${percent(chance)}.`,
    ),
  ];
}

function examplesOf(data, rows, coloring, actions) {
  const count = Math.min(rows.length, LISTED_ROWS);
  const some = Array.from(
    { length: count },
    (_, at) => rows[Math.floor((at * rows.length) / count)],
  );
  return [
    element("h3", {}, count < rows.length ? "Some of the rows" : "The rows"),
    data.images
      ? element(
          "div.gallery",
          {},
          some.map((row) => rowButton(row, actions, pictureOf(data.images, row))),
        )
      : element(
          "div.rows",
          {},
          some.map((row) => listedRow(data, row, coloring, actions)),
        ),
  ];
}
