// The set-up page's side panels. Each takes the page's `editor`.

import { get, send } from "./api.js";
import { onCamera } from "./canvas.js";
import { editRule } from "./rules.js";
import { attempt, button, card, chip, count, duration, field, fill, h, hint, notice, offset, sentence, when, words } from "./ui.js";

export const KINDS = { zones: "zone", lines: "line", masks: "mask" };
const CHANGES = { new: ["Would be raised", "new"], same: ["As now", ""], gone: ["No longer raised", "warn"] };
const item = (text, ...buttons) => h("div", { class: "item entry" }, h("span", {}, text), h("span", { class: "actions" }, buttons));
const small = (text, onclick, name) => button(text, onclick, { class: "quiet", "aria-label": `${text} ${name}` });

export function placesPanel({ draft, camera, changed }) {
  const rows = Object.entries(KINDS).flatMap(([section, kind]) => Object.keys(onCamera(draft[section], camera)).map((name) => {
    const users = draft.rules.filter((rule) => rule[kind] === name || (kind === "zone" && [rule.exclude_zones].flat().includes(name)));
    const own = users.filter((rule) => rule[kind] === name);
    function remove() {
      if (own.length && !confirm(`Remove ${name} and its ${count(own.length, "rule")}?`)) return;
      delete draft[section][name];
      draft.rules = draft.rules.filter((rule) => !own.includes(rule));
      for (const rule of users) rule.exclude_zones &&= [rule.exclude_zones].flat().filter((other) => other !== name);
      changed();
    }
    return item([name, " ", chip(kind), kind !== "mask" && !users.length && chip("no rule", "warn")], small("Remove", remove, name));
  }));
  return card("On this camera", rows.length ? rows : hint("Nothing is drawn yet."));
}

export function rulesPanel(editor) {
  const { draft, camera, file, changed, call } = editor;
  const applies = (rule) => {
    const place = draft.zones[rule.zone] ?? draft.lines[rule.line];
    return place ? place.camera === camera : !rule.cameras || [rule.cameras].flat().some((name) => [camera, ...file.cameras[camera]].includes(name));
  };
  const edit = (rule, index) => editRule(rule, file.rule_types, draft, async (edited) => {
    const rules = draft.rules.toSpliced(index, 1, edited);
    await call("check", { draft: { ...draft, rules } });
    draft.rules = rules;
    changed();
  });
  const rows = draft.rules.map((rule, index) => {
    const name = rule.name ?? words(rule.type);
    const remove = () => changed(draft.rules.splice(index, 1));
    const about = [rule.name && words(rule.type), rule.zone ?? rule.line, rule.mode === "trial" && "trial", rule.enabled === "false" && "off"].filter(Boolean).join(" · ");
    return applies(rule) && item([name, h("small", {}, about)], small("Edit", () => edit(rule, index), name), small("Remove", remove, `rule ${name}`));
  });
  const result = h("div");
  const tryIt = async () => {
    fill(result, hint("Playing the recorded tracks…"));
    fill(result, await call("try", { camera }).then((found) => trialResult(found, editor), (error) => notice(sentence(error.message))));
  };
  const add = () => edit({ type: "intrusion", cameras: [camera] }, draft.rules.length);
  return card("Rules", rows, hint("Fire, stillness and camera faults are watched unless switched off."),
    h("div", { class: "actions" }, button("Add rule", add), button("Try on recorded tracks", tryIt)), result);
}

function trialResult({ seconds, incidents, untried }, editor) {
  if (!seconds) return notice("No tracks are recorded for this camera yet.", "warn");
  const raised = incidents.filter((one) => one.change !== "gone").length;
  const point = (one) => () => {
    editor.highlight = one?.box;
    editor.view.draw();
  };
  return [
    h("p", {}, h("strong", {}, `${count(raised, "incident")} in the last ${duration(seconds)} of tracks.`)),
    untried.length > 0 && notice(`Not tried: ${untried.join(", ")}. What it needs was not looked for at the time.`, "warn"),
    h("div", { class: "scroll" }, incidents.map((one) => h("div", { class: "item entry", tabindex: 0, title: one.reason, onpointerenter: point(one), onfocus: point(one), onpointerleave: point(null) },
      h("span", {}, `${one.offset_s == null ? when(one.started_s) : offset(one.offset_s)} ${one.rule_name}`), chip(...CHANGES[one.change])))),
  ];
}

export function floorPanel(editor) {
  const { draft, camera, changed } = editor;
  const own = draft.floors[camera] ?? {};
  const rows = (own.floor ?? []).map((point, index) => {
    const input = (axis) => h("input", {
      type: "number", step: "any", value: point.metres[axis], placeholder: `${"xy"[axis]} (m)`, "aria-label": `Point ${index + 1} ${"xy"[axis]}`,
      oninput({ target }) {
        point.metres[axis] = target.value;
        editor.adjusted();
      },
    });
    function remove() {
      own.floor.splice(index, 1);
      if (!own.floor.length) delete draft.floors[camera];
      changed();
    }
    return h("div", { class: "point" }, h("b", {}, index + 1), input(0), input(1), small("Remove", remove, `point ${index + 1}`));
  });
  function oninput({ target }) {
    if (target.value.trim()) own.plane = target.value.trim();
    else delete own.plane;
    editor.adjusted();
  }
  return card("Floor points", rows.length ? [h("div", { class: "point hint" }, ["", "x in metres", "y in metres", ""].map((text) => h("span", {}, text))), rows] : hint("None yet. Click the first one on the picture."), editor.fit,
    rows.length > 0 && field("Name of this floor", h("input", { value: own.plane, oninput }), "Cameras with the same name share one plan, and must measure from the same origin."));
}

export async function fitFloor(editor) {
  const floor = editor.draft.floors[editor.camera]?.floor ?? [];
  const ready = floor.length >= 4 && floor.every((point) => !point.metres.includes(""));
  const asked = (editor.asked = {});
  const grid = ready && (await send("POST", "setup/grid", { floor, floor_image: editor.view.floorSize() }).catch((error) => error));
  if (asked !== editor.asked) return;
  editor.grid = grid;
  editor.view.draw();
  if (!ready) fill(editor.fit, hint("The grid appears once four points have their metres."));
  else fill(editor.fit, grid.lines ? notice(`Squares are ${grid.step_m} m. ${grid.fit}.`, "good") : notice(sentence(grid.message)));
}

export function versionsPanel(editor) {
  const restore = (number) => attempt(async () => {
    editor.draft = await get(`setup/versions/${number}`);
    editor.changed();
  });
  const rows = editor.file.versions.map(({ number, time_s, operator, note }) => item(
    [`${number}. ${operator ? `${when(time_s)}, ${operator}` : "Written outside the console"}`, note && [" ", h("q", {}, note)]],
    small("Load", restore(number), `version ${number}`)));
  return rows.length > 0 && card("Versions", h("div", { class: "scroll" }, rows), hint("Load one and save, to go back to its drawings and rules."));
}
