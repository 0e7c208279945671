import { svg } from "/console/lib/dom.js";

const OUTLINES = {
  pulse: "M3 12h4l3-8 4 16 3-8h4",
  document: "M6 3h8l5 5v13H6zM14 3v5h5M9 13h7M9 17h5",
  folder: "M3 5h6l2 3h10v11H3z",
  send: "M21 3 3 10l7 4 4 7zM10 14 21 3",
  shield: "M12 3l8 3v6c0 4-3 7.5-8 9-5-1.5-8-5-8-9V6zM9 12l2 2 4-4",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4M12 15v2",
  gauge: "M5 19a9 9 0 1 1 14 0zM12 14l4-5",
  box: "M12 3l8 4.5v9L12 21l-8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
  clock: "M3 12a9 9 0 1 0 18 0 9 9 0 1 0-18 0M12 7v5l3 2",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1 3h6l1-3h5",
  user: "M8 8a4 4 0 1 0 8 0 4 4 0 1 0-8 0M4 21c0-4 4-6 8-6s8 2 8 6",
  archive: "M3 4h18v5H3zM5 9v11h14V9M10 13h4",
  sliders: "M4 7h9M17 7h3M4 17h3M11 17h9M13 5h4v4h-4zM7 15h4v4H7z",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5z",
  leave: "M10 4H5v16h5M10 12h11M17 8l4 4-4 4",
  plus: "M12 5v14M5 12h14",
  cross: "M6 6l12 12M18 6 6 18",
};

export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: OUTLINES[name] }));
}
