import { fill, h } from "/console/lib/dom.js";
import { count } from "/console/lib/format.js";
import { watchTraffic } from "/console/lib/traffic-recorder.js";
import { backupWarning } from "/console/pages/backups.js";
import { chart } from "/console/ui/chart.js";
import { markdown } from "/console/ui/markdown.js";
import { card, code, empty, liveState, padded, pageHeader, properties } from "/console/ui/parts.js";

const CHARTS = [
  { title: "Calls", unit: "/s", series: [{ key: "calls", label: "All actions", tone: "accent" }] },
  {
    title: "Errors",
    unit: "/s",
    series: [
      { key: "refusals", label: "4xx", tone: "warn" },
      { key: "errors", label: "5xx", tone: "bad" },
      { key: "failedDeliveries", label: "Failed deliveries", tone: "accent" },
    ],
  },
  {
    title: "Latency",
    unit: "ms",
    series: [
      { key: "median", label: "Median", tone: "good" },
      { key: "slow", label: "95th percentile", tone: "accent" },
    ],
  },
];

export function overviewPage(page) {
  const { api, project, version, href, signal } = page;
  const state = liveState();
  const charts = h("div", { class: "charts" });
  const allTime = h("div");

  watchTraffic(api, signal, ({ samples, totals, error }) => {
    state.show(error);
    fill(
      charts,
      CHARTS.map((each) => chart(each, samples)),
    );
    fill(allTime, totals && totalsView(totals));
  });

  const readme = project.readmeMd
    ? padded(markdown(project.readmeMd))
    : empty("No readme", "Write one under readmeMd in the project's template.", "document");
  const counted = (list, pageId) => h("a", { href: href(pageId) }, count(list.length));
  const building = project.indexesBuilding ? ` (${project.indexesBuilding} being built)` : "";
  const template = properties({
    Roles: counted(project.roles, "roles"),
    Definitions: counted(project.accessDefinitions, "roles"),
    Services: counted(project.services, "services"),
    Indexes: count(project.indexes.length) + building,
    Version: h("a", { href: href("configuration") }, code(version)),
  });
  const figures = [card("All time", padded(allTime)), card("Template", padded(template))];
  return [
    pageHeader(project.alias || project.projectId, `Project ${project.projectId}`, state.light),
    state.element,
    backupWarning(page),
    charts,
    h("div", { class: "overview" }, card("Readme", readme), h("div", { class: "stack figures" }, figures)),
  ];
}

function totalsView({ calls, refusals, errors, failedDeliveries }) {
  return properties({
    Calls: count(calls),
    Refused: count(refusals),
    Failed: count(errors),
    "Failed deliveries": count(failedDeliveries),
  });
}
