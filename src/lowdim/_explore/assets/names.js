// The groups' names on a map. They are elements over the canvas, so they stay text.

// In pixels: the sizes of the smallest and the largest name, and the space around each.
const NAME_SIZES = [11, 16];
const NAME_GAP = 4;

// The places that a name tries, in its own widths and heights, the nearest first.
const NAME_MOVES = [0, -0.25, 0.25, -0.5, 0.5]
  .flatMap((across) => [0, -0.35, 0.35, -0.7, 0.7].map((down) => [across, down]))
  .sort((a, b) => Math.hypot(...a) - Math.hypot(...b));

// Names cover at most this share of a map, so that its dots still show.
const NAME_COVER = 0.16;

// A finer level takes over no sooner than at this many times the zoom of the one before.
const LEAST_ZOOM_STEP = 1.5;

// Otherwise it takes over once about this many of its groups are in view.
const NAMES_IN_VIEW = 40;

/** Give each level its `titles` and `sizes`, and make a field of the coarsest. */
function prepareGroups(groups) {
  for (const level of groups.levels) {
    level.sizes = levelCounts(level);
    level.titles = level.levels.map((label, code) => {
      const [heading, name] = [level.headings[code], level.names[code] ?? label];
      return heading === null ? name : `${heading}: ${name}`;
    });
  }
  const [{ codes, titles }] = groups.levels;
  const { colors } = groups;
  groups.field = { name: "group", kind: "classes", codes, levels: titles, colors, rest: "no group" };
}

/** The zoom from which each level is shown. */
function levelZooms(levels) {
  const zooms = [0];
  for (const level of levels.slice(1)) {
    const natural = Math.sqrt(level.levels.length / NAMES_IN_VIEW);
    zooms.push(Math.max(natural, LEAST_ZOOM_STEP * Math.max(1, zooms.at(-1))));
  }
  return zooms;
}

class NameLayer {
  shown = new Set();

  /** `panel` is the number of the map. */
  constructor({ levels }, panel, actions) {
    this.actions = actions;
    this.zooms = levelZooms(levels);
    this.element = element("div.names");
    this.levels = levels.map((level) => {
      const largest = level.sizes.subarray(0, -1).reduce((a, b) => Math.max(a, b));
      const anchors = level.anchors[panel];
      return level.levels
        .map((_, code) => ({
          level,
          code,
          x: anchors[2 * code],
          y: anchors[2 * code + 1],
          weight: Math.sqrt(level.sizes[code] / largest),
          row: level.codes.indexOf(code),
        }))
        .filter(({ code }) => level.names[code] !== null)
        .sort((a, b) => b.weight - a.weight);
    });
  }

  /** Show the names in view, the largest group's first, each where it overlaps none. */
  place(view) {
    const { width, height } = view.box;
    const level = this.zooms.findLastIndex((zoom) => zoom <= view.scale / view.fitScale);
    const inView = (this.levels[level] ?? []).filter((name) => {
      const [left, top] = (name.pixel = view.pixelAt(name.x, name.y));
      return left > 0 && left < width && top > 0 && top < height && !view.coloring?.isHidden(name.row);
    });
    this.#measure(inView, width);

    const taken = view.obstacles();
    const shown = new Set();
    let room = NAME_COVER * width * height;
    for (const name of inView) {
      const box = room > 0 && freeBox(name, width, height, taken);
      if (!box) continue;
      taken.push(box);
      shown.add(name);
      room -= name.width * name.height;
      name.button.style.translate = `${Math.round(box.left)}px ${Math.round(box.top)}px`;
    }
    for (const name of this.shown) if (!shown.has(name)) name.button.remove();
    for (const name of shown) if (!name.button.isConnected) this.element.append(name.button);
    this.shown = shown;
  }

  /** Select the group of a name's element. */
  select(button) {
    const { level, code } = [...this.shown].find((name) => name.button === button);
    const rows = rowsWhere(level.codes.length, (row) => level.codes[row] === code);
    this.actions.select(rows, level.titles[code]);
  }

  /** All are added before any is measured, so that the browser lays them out once. */
  #measure(names, mapWidth) {
    const isNarrow = mapWidth < 520;
    const fresh = names.filter((name) => !name.width || name.isNarrow !== isNarrow);
    for (const name of fresh) {
      const [least, most] = NAME_SIZES;
      name.button ??= this.#button(name);
      name.button.style.fontSize = `${least + (most - least) * name.weight * (isNarrow ? 0.4 : 1)}px`;
      this.element.append(name.button);
    }
    for (const name of fresh) {
      Object.assign(name, { isNarrow, width: name.button.offsetWidth, height: name.button.offsetHeight });
    }
    for (const name of fresh) if (!this.shown.has(name)) name.button.remove();
  }

  #button({ level, code }) {
    const [heading, name] = [level.headings[code], clipped(level.names[code], 80)];
    // The map handles the pointer, since a drag may begin on a name. This is for a key.
    const onclick = (event) => event.detail === 0 && this.select(event.currentTarget);
    const parts = heading === null ? [name] : [clipped(heading, 80), element("small", {}, name)];
    return element("button.name", { onclick, title: counted(level.sizes[code], "row") }, parts);
  }
}

/** A box for a name on its place, or just off it, that is on the map and overlaps none. */
function freeBox({ pixel: [x, y], width, height }, mapWidth, mapHeight, taken) {
  if (width > mapWidth || height > mapHeight) return null;
  for (const [across, down] of NAME_MOVES) {
    const left = Math.min(Math.max(x + (across - 0.5) * width, 0), mapWidth - width);
    const top = Math.min(Math.max(y + (down - 0.5) * height, 0), mapHeight - height);
    const overlaps = (other) =>
      left < other.left + other.width + NAME_GAP &&
      other.left < left + width + NAME_GAP &&
      top < other.top + other.height + NAME_GAP &&
      other.top < top + height + NAME_GAP;
    if (!taken.some(overlaps)) return { left, top, width, height };
  }
  return null;
}
