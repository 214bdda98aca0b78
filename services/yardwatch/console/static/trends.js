// Counts of incidents, and helmet compliance.

import { get, shared } from "./api.js";
import { filterBar, filterOf } from "./filters.js";
import { button, card, count, empty, fill, h, hint, notice, sentence } from "./ui.js";

const SHOWN = 12;
const HEADWEAR = { helmet: "helmet", bare: "no helmet", unknown: "unknown" };

function sized(side, share, properties) {
  const node = h("span", properties);
  node.style[side] = `${100 * share}%`;
  return node;
}

function bars(title, rows) {
  const lines = rows.slice(0, SHOWN).map(([name, n]) =>
    [h("span", {}, name), h("span", {}, sized("width", n / rows[0][1], { class: "bar" })), h("b", {}, n.toLocaleString())]);
  return card(title, h("div", { class: "bars" }, lines), !rows.length && hint("None."), rows.length > SHOWN && hint(`And ${rows.length - SHOWN} more.`));
}

function hours(rows, timezone) {
  const counts = Object.fromEntries(rows);
  const columns = Array.from({ length: 24 }, (_, hour) => h("div", { title: `${hour}:00, ${count(counts[hour] ?? 0, "incident")}` },
    h("span", { class: "well" }, counts[hour] && h("small", {}, counts[hour]), sized("height", 0.85 * (counts[hour] ?? 0) / (rows[0]?.[1] ?? 1), { class: "bar" })),
    h("small", {}, hour % 3 ? "\u00a0" : String(hour).padStart(2, "0"))));
  return card("By hour of the day", h("div", { class: "hours" }, columns), hint(`In ${timezone} time.`));
}

function compliance() {
  const rows = Object.entries(shared.state.cameras).filter(([, camera]) => camera.people).map(([name, { people }]) => {
    const { helmet = 0, bare = 0, unknown = 0 } = people;
    const [judged, all] = [helmet + bare, helmet + bare + unknown];
    const share = (n, of) => `${Math.round((100 * n) / of)}%`;
    const verdict = judged ? `${share(helmet, judged)} wore one (${helmet} of ${judged} judged)` : "Nobody could be judged";
    return [
      h("div", { class: "item" }, h("strong", {}, name), all ? `${verdict}, ${share(unknown, all)} unknown` : "Nobody has passed yet"),
      all > 0 && h("div", { class: "shares" }, Object.entries(HEADWEAR).map(([kind, text]) =>
        sized("width", (people[kind] ?? 0) / all, { class: kind, title: `${text}: ${people[kind] ?? 0}` }))),
    ];
  });
  const legend = h("p", { class: "hint legend" }, Object.entries(HEADWEAR).map(([kind, text]) => [h("i", { class: kind }), text]));
  const none = "Nobody has passed a camera with a helmet rule.";
  return card("Helmet compliance", rows.length ? [rows, legend, hint("People who have left the view, since the start; the filters do not apply. A head too small or hidden is unknown.")] : hint(none));
}

export function trendsPage(values) {
  let turn = 0;
  const body = h("div", { class: "stack" });
  values.mode ??= "alert";

  async function refresh() {
    const own = ++turn;
    fill(body, hint("Counting…"));
    const found = await get("trends", filterOf(values)).catch((error) => error);
    if (own !== turn) return;
    if (found instanceof Error) return fill(body, found.status && notice(sentence(found.message)), h("div", {}, button("Try again", refresh)));
    const { by, totals: { new: fresh = 0, acknowledged = 0, false: wrong = 0 } } = found;
    const figures = { Incidents: fresh + acknowledged, "Not yet reviewed": fresh, Acknowledged: acknowledged, "False alarms, left out": wrong };
    fill(body,
      found.cut_at && notice(`Only the latest ${found.cut_at.toLocaleString()} incidents are counted. Choose a shorter period, or export them all.`, "warn"),
      h("div", { class: "figures" }, Object.entries(figures).map(([name, n]) => h("div", { class: "card" }, h("b", {}, n.toLocaleString()), hint(name)))),
      by.rule.length ? h("div", { class: "tiles" }, bars("By rule", by.rule), bars("By zone or line", by.zone), bars("By camera", by.camera)) : empty("No incidents to count"),
      h("div", { class: "tiles" }, by.rule.length > 0 && hours(by.hour, found.timezone), compliance()));
  }

  refresh();
  return h("div", {}, filterBar("trends", values, refresh), body);
}
