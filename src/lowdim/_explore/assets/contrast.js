// What sets some rows apart from the rest, as in lowdim.describe.

/** The features with the largest effects. Sparse rows give only positive ones. */
function leadingFeatures(data, rows, top) {
  const { sparse, numbers, categories } = data.features;
  const found = sparse
    ? sparseEffects(sparse, rows, data.n)
    : [
        ...numbers.map((column) => numberEffect(column, rows)),
        ...categories.flatMap((column) => levelEffects(column, rows)),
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
  return { ...contrast(name, knownSum(values, rows), column.all, deviation, origin, unit), isDate };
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

function levelEffects(column, rows) {
  const own = levelCounts(column, rows);
  const all = (column.all ??= levelCounts(column));
  const [inside, known] = [rows.length - own.at(-1), column.codes.length - all.at(-1)];
  return column.levels.map((level, at) => {
    const share = all[at] / known;
    const sums = [
      { sum: own[at], count: inside },
      { sum: all[at], count: known },
    ];
    const found = contrast(`${column.name}=${level}`, ...sums, Math.sqrt(share * (1 - share)));
    return { ...found, isShare: true };
  });
}

function sparseEffects(sparse, rows, n) {
  const { names, starts, columns, values, units, deviations } = sparse;
  const sumsOver = (some) => {
    const sums = new Float64Array(names.length);
    for (const row of some) {
      for (let at = starts[row]; at < starts[row + 1]; at++) sums[columns[at]] += values[at];
    }
    return sums;
  };
  const own = sumsOver(rows);
  const all = (sparse.all ??= sumsOver(Array(n).keys()));
  const above = rowsWhere(names.length, (at) => own[at] / rows.length > all[at] / n);
  return Array.from(above, (at) => {
    const sums = [
      { sum: own[at], count: rows.length },
      { sum: all[at], count: n },
    ];
    return contrast(names[at], ...sums, deviations[at], 0, units[at]);
  });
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
