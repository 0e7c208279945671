// Numbers and times, for reading.

const TIME = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
const UNITS = [
  [3_600_000, "h"],
  [60_000, "min"],
  [1000, "s"],
];
const SIZES = ["bytes", "kB", "MB", "GB", "TB"];

export const count = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const rounded = (number) => count(number >= 100 ? Math.round(number) : Number(number.toPrecision(2)));
export const moment = (text) => TIME.format(new Date(text));

/** As a datetime-local input takes it. */
export function localTime(text) {
  const date = new Date(text);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, -1);
}

export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), SIZES.length - 1);
  return `${rounded(bytes / 1000 ** power)}\u00a0${SIZES[power]}`;
}

export function duration(milliseconds) {
  if (typeof milliseconds === "string") return milliseconds; // A parameter's name stands in for its value.
  const [length, unit] = UNITS.find(([length]) => milliseconds >= length) ?? [1, "ms"];
  return `${count(milliseconds / length)}\u00a0${unit}`;
}

export const shortened = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);
