// A row's label, fields and picture: to show, to search and to download.

/** A field's entry for a row, in full. It is null where missing. */
function cellText(field, row) {
  if (field.kind === "classes") return field.levels[field.codes[row]] ?? null;
  const value = field.values[row];
  if (Number.isNaN(value)) return null;
  if (field.kind === "date") return dateText(value, field.zone);
  return field.values instanceof Float32Array ? shortestSingle(value) : String(value);
}

function shownText(field, row) {
  const value = field.values?.[row];
  const isLong = field.kind === "number" && Number.isFinite(value) && !Number.isInteger(value);
  return isLong ? rounded(value, Math.min(Math.abs(value) / 1000, 1)) : cellText(field, row);
}

const positionOf = (data, row) => data.positions?.[row] ?? row;

function rowName(data, row) {
  return data.labels ? cellText(data.labels, row) : `Row ${positionOf(data, row)}`;
}

/** The rows' labels, and the fields that hold text. */
const textFields = (data) => [data.labels, ...data.fields].filter((field) => field?.isText);

/** Equal for texts that differ only in case, or in how an accent is encoded. */
const searchKey = (text) => text.normalize("NFKC").toLowerCase();

/** The rows that have the query in some text. */
function search(data, query) {
  const wanted = searchKey(query);
  const tests = textFields(data).map((field) => {
    field.keys ??= field.levels.map(searchKey);
    const matches = field.keys.map((level) => level.includes(wanted));
    return (row) => matches[field.codes[row]];
  });
  return rowsWhere(data.n, (row) => tests.some((test) => test(row)));
}

function pictureOf({ pixels, height, width, channels }, row) {
  const picture = new ImageData(width, height);
  for (let at = 0; at < height * width; at++) {
    const from = (row * height * width + at) * channels;
    for (let band = 0; band < 3; band++) {
      picture.data[4 * at + band] = pixels[from + (band % channels)];
    }
    picture.data[4 * at + 3] = channels === 4 ? pixels[from + 3] : 255;
  }
  const canvas = element("canvas.picture", { width, height });
  canvas.getContext("2d").putImageData(picture, 0, 0);
  return canvas;
}

// The CSV

const PLAIN_NUMBER = /^-?\d+(\.\d+)?(e[-+]?\d+)?$/;
const FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/;

/** A spreadsheet would run a text such as "=1+1", so that gets an apostrophe. */
function csvText(text) {
  if (text === null) return "";
  if (PLAIN_NUMBER.test(text)) return text;
  return `"${FORMULA.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function csvOf(data, rows) {
  const columns = [["row", (row) => positionOf(data, row)]];
  for (const field of [data.labels, data.groups?.field, ...data.fields].filter(Boolean)) {
    const write = field.kind === "classes" ? csvText : (text) => text ?? "";
    columns.push([field.name, (row) => write(cellText(field, row))]);
  }
  for (const map of data.maps) {
    // A place is known to about a millionth of the map's size.
    const decimals = Math.min(100, Math.max(0, 6 - Math.floor(Math.log10(map.unit))));
    map.origin.forEach((origin, axis) => {
      const name = `${data.maps.length > 1 ? `${map.name} ` : ""}axis${axis + 1}`;
      const drawn = axis ? map.y : map.x;
      columns.push([name, (row) => Number((origin + map.unit * drawn[row]).toFixed(decimals))]);
    });
  }
  const lines = Array.from(rows, (row) => columns.map(([, cell]) => cell(row)).join(","));
  const text = `${columns.map(([name]) => csvText(name)).join(",")}\r\n${lines.join("\r\n")}\r\n`;
  // Without this mark, Excel would read other letters than ASCII wrongly.
  return /[^\0-\x7f]/.test(text) ? `\ufeff${text}` : text;
}

function download(data, rows) {
  const href = URL.createObjectURL(new Blob([csvOf(data, rows)], { type: "text/csv" }));
  element("a", { href, download: "selection.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
