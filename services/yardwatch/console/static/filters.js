// The filter bar of the incident list and the trends.

import { get, query, shared } from "./api.js";
import { attempt, button, h, select } from "./ui.js";

const PERIODS = [["", "Any time"], ["1", "Last hour"], ["24", "Last 24 hours"], ["168", "Last 7 days"], ["720", "Last 30 days"]];

/** `values` is kept up to date, and so is the address, so that a view can be bookmarked. */
export function filterBar(page, values, changed) {
  const { cameras, zones, rules } = shared.state;
  const choices = {
    review: ["Review", [["", "Any review"], ["new", "New"], ["acknowledged", "Acknowledged"], ["false", "False"]]],
    open_only: ["State", [["", "Open or ended"], ["true", "Open now"]]],
    severity: ["Severity", [["", "Any severity"], "critical", "high", "medium", "low"]],
    rule_name: ["Rule", [["", "Any rule"], ...rules]],
    camera: ["Camera", [["", "Any camera"], ...Object.keys(cameras)]],
    zone: ["Zone", [["", "Any zone"], ...zones]],
    mode: ["Mode", [["", "Any mode"], ["alert", "Alerted"], ["trial", "Trial"], ["muted", "Muted"]]],
    hours: ["Period", PERIODS],
  };
  const selects = Object.entries(choices).map(([name, [label, options]]) =>
    select(options, values[name] ?? "", {
      "aria-label": label,
      onchange(event) {
        values[name] = event.target.value;
        remember(page, values);
        changed();
      },
    }));
  const download = attempt(async () => {
    await get("session"); // A refusal would otherwise be saved as the file.
    h("a", { href: `api/incidents.csv${query(filterOf(values))}`, download: "" }).click();
  });
  const toggle = button("Filters", () => bar.classList.toggle("unfolded"), { class: "narrow-only" });
  const bar = h("div", { class: "filters" }, toggle, selects, button("Export CSV", download, { class: "last" }));
  return bar;
}

export const remember = (page, values) => history.replaceState(null, "", `#${page}${query(values)}`);

export function filterOf({ id, hours, ...rest }) {
  return { ...rest, start_time: Number(hours) && new Date(Date.now() - hours * 3600_000).toISOString() };
}
