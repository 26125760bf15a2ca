// Unpacks what packing.py wrote.

const ARRAY_TYPES = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  float32: Float32Array,
  float64: Float64Array,
};

async function unpack(text) {
  const parts = await Promise.all(text.split("\n").map(inflate));
  const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((at, part) => (bytes.set(part, at), at + part.length), 0);

  // The arrays follow the JSON text, in the order in which it names them.
  let next = 4 + new DataView(bytes.buffer).getUint32(0, true);
  const json = new TextDecoder().decode(bytes.subarray(4, next));
  return JSON.parse(json, (_, value) => {
    if (value?.arrayOf === undefined) return value;
    const { arrayOf, size, planes } = value;
    const array = new ARRAY_TYPES[arrayOf](size);
    for (const plane of planes) setPlane(array, plane, bytes.subarray(next, (next += size)));
    return array;
  });
}

async function inflate(line) {
  const stream = new Blob([fromBase64(line)]).stream();
  const inflated = stream.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(inflated).arrayBuffer());
}

function fromBase64(text) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

/** Give each number of an array one of its bytes. */
function setPlane(array, plane, values) {
  const bytes = new Uint8Array(array.buffer);
  const width = array.BYTES_PER_ELEMENT;
  for (let at = 0; at < values.length; at++) bytes[at * width + plane] = values[at];
}

/** The numbers from 0 to n − 1 that pass a test. */
function rowsWhere(n, test) {
  const rows = new Uint32Array(n);
  let count = 0;
  for (let row = 0; row < n; row++) if (test(row)) rows[count++] = row;
  return rows.subarray(0, count);
}

function maskOf(rows, n) {
  const mask = new Uint8Array(n);
  for (const row of rows) mask[row] = 1;
  return mask;
}

/** A row's true neighbours, nearest first. */
function neighborsOf(data, row) {
  const k = data.neighbors.length / data.n;
  return data.neighbors.subarray(row * k, row * k + k).filter((other) => other !== row);
}

function meanOf(values) {
  let sum = 0;
  let known = 0;
  for (const value of values) {
    if (Number.isNaN(value)) continue;
    sum += value;
    known++;
  }
  return sum / known;
}
