// The ways to colour the rows, each with its legend. A colour is the number 0xRRGGBBAA.
//
// A colouring has colorOf(row, map), isHidden(row) and legend(actions).

const GREY = 0xc7c7c7ff;

// For the rows that have a word, a level or a gap.
const MARK = 0xc2185bff;

// A longer legend lists the largest classes, and has one entry for the others.
const MOST_ENTRIES = 200;

// Names up to this long are listed in several columns.
const SHORT_NAME = 11;

// From rows that keep no neighbour, which should catch the eye, to those that keep all.
const KEPT_RAMP = [0xb2182bff, 0xe8804fff, 0xe9cf8eff, 0x86b9d6ff, 0x2166acff];

const cssColor = (color) => `#${color.toString(16).padStart(8, "0")}`;
const swatch = (color) => element("span.swatch", { style: { background: cssColor(color) } });
const paletteColor = (palette, at) =>
  new DataView(palette.buffer).getUint32((4 * at) % palette.length);

class OneColor {
  name = "None";

  constructor(data) {
    this.color = paletteColor(data.palette, 0);
  }

  colorOf() {
    return this.color;
  }

  isHidden() {
    return false;
  }

  legend() {
    return [];
  }
}

class ClassColors {
  constructor(data, field) {
    this.name = field.name;
    this.field = field;
    this.hidden = new Uint8Array(field.levels.length + 1);
    const palette = field.colors ?? data.palette;
    let next = 0;
    this.colors = field.levels.map((level, code) => {
      if (field.areColors) return parseInt(`${level.slice(1)}ff`, 16);
      return code === field.noise ? GREY : paletteColor(palette, next++);
    });
    this.colors.push(GREY);
  }

  colorOf(row) {
    return this.colors[this.field.codes[row]];
  }

  isHidden(row) {
    return this.hidden[this.field.codes[row]] === 1;
  }

  /** The classes that some rows have, the largest first. */
  tally(rows) {
    const counts = levelCounts(this.field, rows);
    return Array.from(
      rowsWhere(counts.length, (code) => counts[code]),
      (code) => ({
        name: this.field.levels[code] ?? this.field.rest ?? "missing",
        color: this.colors[code],
        count: counts[code],
        codes: [code],
      }),
    ).sort((a, b) => b.count - a.count);
  }

  legend(actions) {
    this.entries ??= this.#entries();
    const change = (update) => {
      update();
      this.entries.forEach(({ codes }, at) => (toggles[at].ariaPressed = !this.hidden[codes[0]]));
      all.hidden = !this.hidden.includes(1);
      actions.redraw();
    };
    const set = (codes, isHidden) => codes.forEach((code) => (this.hidden[code] = isHidden));
    const toggles = this.entries.map(({ name, color, codes }) =>
      element(
        "button.plain.toggle",
        {
          ariaPressed: !this.hidden[codes[0]],
          title: "Click to hide or show. Double-click to show only this",
          onclick: () => change(() => set(codes, !this.hidden[codes[0]])),
          ondblclick: () => change(() => (this.hidden.fill(1), set(codes, false))),
        },
        swatch(color),
        line(name),
      ),
    );
    const all = element(
      "button.plain.link",
      {
        hidden: !this.hidden.includes(1),
        onclick: () => change(() => this.hidden.fill(0)),
      },
      "Show all",
    );
    const select = ({ codes }) => {
      const isOwn = maskOf(codes, this.hidden.length);
      const own = this.field.codes;
      actions.select(
        rowsWhere(own.length, (row) => isOwn[own[row]]),
        "Selected in the legend",
      );
    };
    const entries = this.entries.map((entry, at) =>
      element(
        "div.entry",
        {},
        toggles[at],
        element(
          "button.plain.figure",
          {
            title: "Select these rows",
            onclick: () => select(entry),
          },
          whole(entry.count),
        ),
      ),
    );
    const isShort = this.entries.every(({ name }) => name.length <= SHORT_NAME);
    return [
      element("div.head", {}, line(this.name, "b"), all),
      element(isShort ? "div.entries.short" : "div.entries", {}, entries),
    ];
  }

  #entries() {
    const classes = this.tally();
    const others = classes.splice(MOST_ENTRIES);
    const isGrey = ({ color }) => color === GREY;
    classes.sort((a, b) => isGrey(a) - isGrey(b) || a.codes[0] - b.codes[0]);
    if (!others.length) return classes;
    const count = others.reduce((sum, other) => sum + other.count, 0);
    const codes = others.map((other) => other.codes[0]);
    return [...classes, { name: `${whole(others.length)} more`, color: 0, count, codes }];
  }
}

class NumberColors {
  /** `blank` says what the grey rows are. */
  constructor(field, blank = "Missing values are grey.") {
    this.name = field.name;
    this.field = field;
    this.blank = blank;
    this.ramp = Bokeh.Palettes.Viridis256;
    const known = field.values.filter(Number.isFinite).sort();
    const [least, most] = [known[0] ?? 0, known.at(-1) ?? 0];
    // A few extreme values would leave all the others one colour.
    const tail = Math.floor(known.length / 50);
    const [low, high] = [known[tail], known.at(-1 - tail)];
    const isStretched = high > low && most - least > 3 * (high - low);
    [this.low, this.high] = isStretched ? [low, high] : [least, most];
    this.marks = [this.low > least ? "≤ " : "", this.high < most ? "≥ " : ""];
  }

  colorOf(row) {
    return rampColor(this.ramp, (this.field.values[row] - this.low) / (this.high - this.low || 1));
  }

  isHidden() {
    return false;
  }

  legend() {
    const { kind, zone, values } = this.field;
    const span = this.high - this.low;
    const date = span > 2 ? dayText : dateText;
    const text = (value) => (kind === "date" ? date(value, zone) : rounded(value, span));
    const ends = [this.low, this.high].map((value, at) => this.marks[at] + text(value));
    const missing = values.some(Number.isNaN) && element("p.muted", {}, this.blank);
    return [rampLegend(this.name, this.ramp, ends), missing];
  }
}

/** The rows that pass a test, against all others. */
class MarkColors {
  constructor(name, n, test) {
    this.name = name;
    this.rows = rowsWhere(n, test);
    this.isMarked = maskOf(this.rows, n);
  }

  colorOf(row) {
    return this.isMarked[row] ? MARK : GREY;
  }

  isHidden() {
    return false;
  }

  legend(actions) {
    const select = () => actions.select(this.rows, `Having “${this.name}”`);
    return element(
      "div.head",
      {},
      element("span.marked", {}, swatch(MARK), line(this.name, "b")),
      element(
        "button.plain.link",
        { title: "Select these rows", onclick: select },
        counted(this.rows.length, "row"),
      ),
    );
  }
}

function numberColoring({ name, values, origin, unit, isDate }) {
  const given = Float64Array.from(values, (value) => origin + unit * value);
  return new NumberColors({ name, kind: isDate ? "date" : "number", values: given, zone: null });
}

function levelColoring({ name, codes, levels }, level, n) {
  return new MarkColors(`${name}=${levels[level]}`, n, (row) => codes[row] === level);
}

/** By a word, or by a column of sparse rows, such as a gene. */
function sparseColoring({ names, starts, columns, values, units }, column, n) {
  const amounts = new Float64Array(n).fill(NaN);
  for (let row = 0; row < n; row++) {
    for (let at = starts[row]; at < starts[row + 1]; at++) {
      if (columns[at] === column) amounts[row] = values ? units[column] * values[at] || NaN : 1;
    }
  }
  const name = names[column];
  if (!values) return new MarkColors(name, n, (row) => amounts[row] === 1);
  return new NumberColors({ name, kind: "number", values: amounts }, "Zeros are grey.");
}

class KeptColors {
  name = "Neighbours kept";

  constructor(data) {
    this.k = data.neighbors.length / data.n;
    this.ramp = Bokeh.Palettes.interp_palette(KEPT_RAMP, 101).map(
      ([red, green, blue]) => ((red << 24) | (green << 16) | (blue << 8) | 255) >>> 0,
    );
  }

  colorOf(row, map) {
    return rampColor(this.ramp, map.kept[row]);
  }

  isHidden() {
    return false;
  }

  legend() {
    const meaning = `How many of a row's ${this.k} nearest in the data are so on the map too.`;
    return [rampLegend(this.name, this.ramp, ["none", "all"]), element("p.muted", {}, meaning)];
  }
}

function rampColor(ramp, share) {
  if (Number.isNaN(share)) return GREY;
  return ramp[Math.round(Math.min(1, Math.max(0, share)) * (ramp.length - 1))];
}

function rampLegend(name, ramp, ends) {
  const background = `linear-gradient(to right, ${Array.from(ramp, cssColor).join(",")})`;
  return [
    element("div.head", {}, line(name, "b")),
    element("div.ramp", { style: { background } }),
    element(
      "div.ends",
      {},
      ends.map((end) => element("span", {}, end)),
    ),
  ];
}

/** The menu's choices: a name, and a function that makes the colouring on first use. */
function colorChoices(data) {
  const choices = data.fields.map((field) => [
    field.name,
    () => (field.kind === "classes" ? new ClassColors(data, field) : new NumberColors(field)),
  ]);
  if (data.groups) choices.push(["Groups", () => new ClassColors(data, data.groups.field)]);
  if (data.neighbors) choices.push(["Neighbours kept", () => new KeptColors(data)]);
  return [...choices, ["None", () => new OneColor(data)]];
}
