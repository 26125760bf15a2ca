// What sets some rows apart from the rest, as in lowdim.describe.

// A word or a gap counts only for rows that have it this many times as often as the rest.
const LEAST_LIFT = 2.5;

const isLifted = ({ inside, outside }) => inside >= LEAST_LIFT * outside;

/**
 * The features with the largest effects. Words and sparse rows give only positive ones.
 * Each has `coloring`, which makes the colouring of the map by it.
 */
function leadingFeatures(data, rows, top) {
  const { sparse, numbers, categories } = data.features;
  const found = [
    ...numbers.map((column) => numberEffect(column, rows)),
    ...categories.flatMap((column) => levelEffects(column, rows, data)),
    ...[...numbers, ...categories].flatMap((column) => gapEffect(column, rows, data.n)),
    ...(sparse ? sparseEffects(sparse, rows, data.n) : []),
  ];
  // As in describe, effects that agree to nine decimals are tied, and the positive leads.
  const size = ({ effect }) => Math.round(1e9 * Math.abs(effect));
  return found
    .filter((feature) => size(feature) > 0 && Number.isFinite(feature.effect))
    .sort((a, b) => size(b) - size(a) || Math.sign(b.effect) - Math.sign(a.effect))
    .slice(0, top);
}

/** Each of `own` and `all` is a sum and a count. The values are origin + unit × sum. */
function contrast(name, own, all, deviation, origin = 0, unit = 1) {
  const inside = (unit * own.sum) / own.count;
  const outside = (unit * (all.sum - own.sum)) / (all.count - own.count);
  const mean = (offset) => (Math.abs(origin + offset) < 1e-6 * deviation ? 0 : origin + offset);
  const effect = (inside - outside) / deviation;
  return { name, effect, inside: mean(inside), outside: mean(outside), deviation };
}

function numberEffect(column, rows) {
  const { name, values, deviation, origin, unit, isDate } = column;
  column.all ??= knownSum(values, null);
  const found = contrast(name, knownSum(values, rows), column.all, deviation, origin, unit);
  return { ...found, isDate, coloring: () => numberColoring(column) };
}

/** Of a feature that each row has or lacks. */
function shareEffect(name, own, all, coloring) {
  const share = all.sum / all.count;
  return { ...contrast(name, own, all, Math.sqrt(share * (1 - share))), isShare: true, coloring };
}

/** A column's missing values, if most of the rows have one. It follows its other effects. */
function gapEffect({ name, values, codes, levels, all }, rows, n) {
  const total = values ? n - all.count : all.at(-1);
  if (!total) return [];
  const isGap = (row) => (values ? Number.isNaN(values[row]) : codes[row] === levels.length);
  const found = shareEffect(
    `missing ${name}`,
    { sum: rows.filter(isGap).length, count: rows.length },
    { sum: total, count: n },
    () => new MarkColors(`missing ${name}`, n, isGap),
  );
  return found.inside > 0.5 && isLifted(found) ? [found] : [];
}

/** Over some rows, or over all if `rows` is null. */
function knownSum(values, rows) {
  let sum = 0;
  let count = 0;
  for (let at = 0; at < (rows ?? values).length; at++) {
    const value = values[rows ? rows[at] : at];
    if (Number.isNaN(value)) continue;
    sum += value;
    count++;
  }
  return { sum, count };
}

/** How many rows have each level. The last entry is for the missing. */
function levelCounts({ codes, levels }, rows = codes.keys()) {
  const counts = new Uint32Array(levels.length + 1);
  for (const row of rows) counts[codes[row]]++;
  return counts;
}

function levelEffects(column, rows, data) {
  const own = levelCounts(column, rows);
  const all = (column.all ??= levelCounts(column));
  const [inside, known] = [rows.length - own.at(-1), column.codes.length - all.at(-1)];
  return column.levels.map((level, at) =>
    shareEffect(
      `${column.name}=${level}`,
      { sum: own[at], count: inside },
      { sum: all[at], count: known },
      () => levelColoring(column, at, data.n),
    ),
  );
}

/** Words have no values, since each is 1. */
function sparseEffects(sparse, rows, n) {
  const { names, starts, columns, values, units, deviations } = sparse;
  const sumsOver = (some) => {
    const sums = new Float64Array(names.length);
    for (const row of some) {
      for (let at = starts[row]; at < starts[row + 1]; at++) sums[columns[at]] += values?.[at] ?? 1;
    }
    return sums;
  };
  const own = sumsOver(rows);
  const all = (sparse.all ??= sumsOver(Array(n).keys()));
  const above = rowsWhere(names.length, (at) => own[at] / rows.length > all[at] / n);
  const found = Array.from(above, (at) => {
    const sums = [
      { sum: own[at], count: rows.length },
      { sum: all[at], count: n },
    ];
    const coloring = () => sparseColoring(sparse, at, n);
    if (!values) return shareEffect(names[at], ...sums, coloring);
    return { ...contrast(names[at], ...sums, deviations[at], 0, units[at]), coloring };
  });
  return values ? found : found.filter(isLifted);
}

/** The features whose names hold the query. Those that it matches best come first. */
function findFeatures(data, query, most) {
  const { sparse, numbers, categories } = data.features;
  data.featureIndex ??= [
    ...numbers.map((column) => [column.name, () => numberColoring(column)]),
    ...categories.flatMap((column) => [
      [column.name, () => new ClassColors(data, { ...column, kind: "classes" })],
      ...column.levels.map((level, at) => [
        `${column.name}=${level}`,
        () => levelColoring(column, at, data.n),
      ]),
    ]),
    ...(sparse?.names ?? []).map((name, at) => [name, () => sparseColoring(sparse, at, data.n)]),
  ].map(([name, coloring]) => ({ name, coloring, key: searchKey(name) }));
  const wanted = searchKey(query);
  return data.featureIndex
    .filter(({ key }) => key.includes(wanted))
    .sort((a, b) => b.key.startsWith(wanted) - a.key.startsWith(wanted) || a.key.length - b.key.length)
    .slice(0, most);
}

/** The share of the rows' true neighbours that are among them. */
function cohesion(data, rows) {
  const isInside = maskOf(rows, data.n);
  const k = data.neighbors.length / data.n;
  let inside = 0;
  let links = 0;
  for (const row of rows) {
    for (let at = row * k; at < row * k + k; at++) {
      if (data.neighbors[at] === row) continue;
      inside += isInside[data.neighbors[at]];
      links++;
    }
  }
  return inside / (links || 1);
}
