// The form for one rule. It changes only the settings that the user touches.

import { ask, field, fill, h, hint, select, words } from "./ui.js";

const CHOICES = {
  severity: ["low", "medium", "high", "critical"],
  mode: ["alert", "trial"],
  direction: ["both", "in", "out"],
  except: [["", "Nobody"], "authorised"],
};
const LABELS = { min_duration_s: "Must last (s)", clear_s: "Ends after (s)", exclude_zones: "Not in zones", distance_m: "Distance (m)", min_speed_m_s: "From speed (m/s)" };
const BASIC = ["name", "zone", "line", "direction", "cameras", "severity", "min_duration_s", "max_count", "distance_m", "mode"];
const LISTS = ["cameras", "exclude_zones", "classes", "cabs", "picture_faults"];
const SCHEDULE = { days: ["On days", "mon, tue, …; every day if empty"], from: ["From", "19:00"], to: ["To", "07:00"] };

const labelOf = (key) => LABELS[key] ?? words(key);
const shown = (value) => [value ?? ""].flat().join(", ");
const listed = (text) => text.split(",").map((part) => part.trim()).filter(Boolean);

function assign(target, key, value) {
  if (value.length) target[key] = value;
  else delete target[key];
}

function inputs(rule, { about, fields }, draft) {
  function input(key) {
    const usual = shown(fields[key].default);
    const onchange = ({ target }) => assign(rule, key, LISTS.includes(key) ? listed(target.value) : target.value.trim());
    const flag = typeof fields[key].default === "boolean" && [["true", "Yes"], ["false", "No"]];
    const options = { zone: [["", "The whole picture"], ...Object.keys(draft.zones)], line: [["", "Choose…"], ...Object.keys(draft.lines)], ...CHOICES }[key] ?? flag;
    const node = options ? select(options, shown(rule[key]) || usual, { onchange }) : h("input", { value: shown(rule[key]), placeholder: usual, onchange });
    return field(labelOf(key), node, key !== "zone" && fields[key].about);
  }
  const schedule = Object.entries(SCHEDULE).map(([key, [label, placeholder]]) => field(label, h("input", {
    value: shown(rule.schedule?.[key]), placeholder,
    onchange({ target }) {
      assign((rule.schedule ??= {}), key, key === "days" ? listed(target.value) : target.value.trim());
      if (!Object.keys(rule.schedule).length) delete rule.schedule;
    },
  })));
  const rest = Object.keys(fields).filter((key) => ![...BASIC, "type", "schedule"].includes(key));
  return [
    hint(about.replaceAll("`", "")),
    h("div", { class: "pairs" }, BASIC.filter((key) => key in fields).map(input)),
    h("details", {}, h("summary", {}, "Schedule and more"), h("div", { class: "pairs" }, schedule, rest.map(input))),
  ];
}

export function editRule(original, types, draft, submit) {
  const [rule, body] = [structuredClone(original), h("div")];
  const draw = () => fill(body, inputs(rule, types[rule.type.toLowerCase()], draft));
  function onchange({ target }) {
    rule.type = target.value;
    for (const key of Object.keys(rule)) if (!(key in types[rule.type].fields)) delete rule[key];
    draw();
  }
  const kinds = select(Object.keys(types).map((type) => [type, words(type)]), rule.type.toLowerCase(), { onchange });
  ask("Rule", [field("Watch for", kinds), draw()], "Done", () => submit(rule).catch((error) => {
    throw new Error(error.message.replace(/^rules\[\d+\]\.(\w+)/, (_, key) => labelOf(key)));
  }));
}
