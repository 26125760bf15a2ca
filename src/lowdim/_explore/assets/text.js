// Elements and numbers as text. The caller's texts only ever become text nodes.

const DAY_MILLISECONDS = 86_400_000;

const byId = (id) => document.getElementById(id);

/** An element such as "td.figure". Children that are null or false are left out. */
function element(kind, properties = {}, ...children) {
  const [tag, ...classes] = kind.split(".");
  const { style, ...others } = properties;
  const made = Object.assign(document.createElement(tag), others);
  made.classList.add(...classes);
  Object.assign(made.style, style);
  fill(made, ...children);
  return made;
}

function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(2).filter((child) => child || child === ""));
}

/** One line, which shows in full on hovering if it is cut short. */
const line = (text, tag = "span") =>
  element(`${tag}.line`, { title: clipped(text, 500) }, clipped(text, 500));

const clipped = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);
const whole = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Only none is 0%, and only all is 100%. */
function percent(share) {
  const whole = Math.round(100 * share);
  if (whole === 0 && share > 0) return "<1%";
  return whole === 100 && share < 1 ? ">99%" : `${whole}%`;
}

/** To three digits, or as many more as it takes to show a difference of `step`. */
function rounded(value, step = 0) {
  const size = Math.abs(value);
  if (!size || !Number.isFinite(size)) return String(value);
  const more = step ? Math.floor(Math.log10(size)) - Math.floor(Math.log10(step)) + 2 : 0;
  const digits = Math.min(15, Math.max(3, more, size < 1e6 ? Math.ceil(Math.log10(size)) : 0));
  const short = Number(value.toPrecision(digits));
  return size < 1e-4 || (size >= 1e6 && digits < 7) ? short.toExponential() : String(short);
}

/** The shortest text that gives back a float32. */
function shortestSingle(value) {
  for (let digits = 6; digits < 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
  return String(Number(value.toPrecision(9)));
}

/** Days since 1970, as a date with its time unless that is midnight. */
function dateText(days, zone = null) {
  const date = new Date(Math.round(days * DAY_MILLISECONDS));
  if (Number.isNaN(date.getTime())) return String(days);
  const utc = date
    .toISOString()
    .replace("T", " ")
    .replace(/(\.000)?Z/, "");
  if (zone === null) return utc.replace(/ 00:00:00$/, "");
  try {
    // Swedish writes dates in the order of ISO 8601.
    const fraction = utc.match(/\.\d+$/)?.[0] ?? "";
    return `${date.toLocaleString("sv-SE", { timeZone: zone })}${fraction} ${zone}`;
  } catch {
    return `${utc} UTC`;
  }
}

const dayText = (days, zone) => dateText(days, zone).split(" ")[0];
