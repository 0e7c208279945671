const time = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const day = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const formatTime = (at: string) => time.format(new Date(at));

export const formatMoment = (at: string) => moment.format(new Date(at));

export function formatDay(at: string): string {
  const text = day.format(new Date(at));
  return text === day.format(new Date()) ? "Today" : text;
}

export function formatSize(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export const plural = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const formatList = (names: string[]) => new Intl.ListFormat("en").format(names);
