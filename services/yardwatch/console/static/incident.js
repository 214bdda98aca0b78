// One incident: its evidence, why it fired, and what an operator can do about it.

import { get, mayAct, query, send, shared } from "./api.js";
import { ask, attempt, button, chip, count, duration, field, h, hint, notice, offset, redraw, select, sentence, toast, when, words } from "./ui.js";

const LENGTHS = [["900", "15 minutes"], ["3600", "1 hour"], ["28800", "8 hours"], ["86400", "1 day"], ["604800", "7 days"]];
const WHOLE_SCENE = ["fire", "crowding", "camera_fault"];
const DEEDS = { acknowledge: "acknowledged it", mark_false: "marked it false", withdraw_false: "took the false mark back" };

export const evidenceUrl = (item) => `api/evidence/${encodeURIComponent(item.url.split("/").at(-1))}`;
export const titleOf = (one) => (one.rule_name === one.rule ? words(one.rule) : one.rule_name);
export const placeOf = (one) => [one.cameras.join(", "), one.zone ?? one.line].filter(Boolean).join(" · ");
export const badges = (one) => [
  chip(words(one.severity), one.severity),
  one.false_by ? chip("False") : one.acknowledged_by ? chip("Acknowledged", "good") : !one.merged_into && chip("New", "new"),
  !one.ended_at && chip("Open now", "bad"),
  one.merged_into && chip("Merged"),
  one.mode !== "alert" && chip(words(one.mode)),
  one.authorisation === "unverified" && chip("Unverified"),
];

const note = () => field("Note (optional)", h("input", { name: "note", maxlength: 2000, autocomplete: "off" }));

export const ACTIONS = {
  async a(one, done) {
    await send("POST", `incidents/${one.incident_id}/acknowledge`);
    done("Acknowledged");
  },
  f(one, done) {
    const withdraw = Boolean(one.false_by);
    const findings = [["", "Not sure, or something else"], ["nothing", "Nothing of the kind"]];
    if (one.rule.includes("helmet")) findings.push(["helmet", "They wore a helmet"]);
    const fields = [note(), !withdraw && field("What was really there?", select(findings, "", { name: "actually" }), "It can be used to train the detector.")];
    const verb = withdraw ? "Take back" : "Mark false";
    ask(withdraw ? "Take the false mark back" : "Mark as a false alarm", fields, verb, async (form) => {
      await send("POST", `incidents/${one.incident_id}/false`, { note: form.note, actually: form.actually || null, withdraw });
      done(withdraw ? "No longer marked false" : "Marked false");
    });
  },
  m(one, done) {
    const reach = [["", `Everywhere on ${one.cameras[0]}`]];
    if (!WHOLE_SCENE.includes(one.rule)) reach.unshift(["true", "Only this spot, such as a poster"]);
    const fields = [
      hint("Muted incidents are still recorded, but notify nobody."), note(),
      field("Where", select(reach, reach[0][0], { name: "spot" })),
      field("For", select(LENGTHS, "3600", { name: "duration_s" })),
    ];
    ask(`Mute ${titleOf(one)}`, fields, "Mute", async (form) => {
      await send("POST", "mutes", { ...form, spot: Boolean(form.spot), incident_id: one.incident_id });
      done("Muted");
    });
  },
};

export function muteList(mutes, changed) {
  const end = (mute) => attempt(() => send("DELETE", `mutes/${mute.mute_id}`).then(changed));
  return mutes.length > 0 && h("details", { class: "notice warn" },
    h("summary", {}, `${count(mutes.length, "mute")} in force`),
    mutes.map((mute) => h("div", { class: "item" },
      h("span", {}, `${mute.rule_name} on ${mute.spot ? "one spot of " : ""}${mute.camera} until ${when(mute.until)}, by ${mute.operator}${mute.note && `: ${mute.note}`}`),
      mayAct() && button("End", end(mute)))));
}

function facts(one, audit) {
  const lasted = one.ended_at && duration((new Date(one.ended_at) - new Date(one.started_at)) / 1000);
  // Once a run has ended, a track that changed person has been renumbered, but `identity` may name the other person.
  const settled = shared.state.phase === "finished" && one.offset_s != null && one.track_ids.length > 0;
  const identity = settled ? `${one.cameras[0]}/${one.track_ids[0]}` : one.identity;
  const pairs = {
    Began: when(one.started_at) + (one.offset_s == null ? "" : `, ${offset(one.offset_s)} into the recording`),
    Lasted: lasted ? `${lasted}; ${one.close_reason.replaceAll("_", " ")}` : "Still open",
    Cameras: one.cameras.map((camera, index) => [index > 0 && ", ", h("a", { href: `#cameras${query({ camera })}` }, camera)]),
    Person: one.identity && h("a", { href: `#plan${query({ identity })}` }, `Route of ${one.identity}`),
    "Merged into": one.merged_into && h("a", { href: `#incidents?id=${one.merged_into}` }, one.merged_into.slice(0, 8)),
    History: audit.length > 0 && audit.map((entry) =>
      h("div", {}, `${when(entry.time)}: ${entry.operator} ${DEEDS[entry.action] ?? entry.action}`, entry.note && [" ", h("q", {}, entry.note)])),
  };
  return h("dl", {}, Object.entries(pairs).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]));
}

export function incidentPane(changed, back) {
  let [wanted, incident, shown] = [null, null, 0];
  const [head, tabs, media, body] = [h("div"), h("div", { class: "actions" }), h("div", { class: "media" }), h("div")];
  const node = h("section", { class: "card pane", "aria-label": "Incident" }, button("‹ All incidents", back, { class: "quiet narrow-only" }), head, tabs, media, body);

  const act = (key) => incident?.incident_id === wanted && attempt(() => ACTIONS[key](incident, (text) => {
    toast(text);
    changed();
  }))();

  function drawEvidence(index = shown) {
    const items = incident.evidence;
    const item = items[(shown = index)] ?? items[0];
    const onerror = (event) => event.target.replaceWith(hint("This evidence is no longer kept, or cannot be shown."));
    redraw(media, item ?? null, () => {
      if (!item) return hint("This incident has no picture.");
      if (item.kind === "snapshot") return h("img", { src: evidenceUrl(item), alt: `Snapshot from ${item.camera}`, onerror });
      return Object.assign(h("video", { src: evidenceUrl(item), controls: true, autoplay: true, playsinline: true, onerror }), { muted: true });
    });
    redraw(tabs, [items, item], () => items.length > 1 && items.map((own, n) => {
      const text = (own.kind === "clip" ? "Play clip" : "Snapshot") + (incident.cameras.length > 1 ? `: ${own.camera}` : "");
      return button(text, () => drawEvidence(n), { "aria-pressed": String(own === item) });
    }));
  }

  function play() {
    const video = media.querySelector("video");
    if (video) return video.paused ? video.play() : video.pause();
    const index = incident?.evidence.findIndex((item) => item.kind === "clip");
    if (index >= 0) drawEvidence(index);
  }

  async function show(id) {
    if (id !== wanted) shown = 0;
    if (!(wanted = id)) return;
    const found = await get(`incidents/${encodeURIComponent(id)}`).catch((error) => error);
    if (id !== wanted) return;
    if (found instanceof Error) {
      if (incident?.incident_id === id) return; // The list says that it may be out of date.
      for (const part of [media, tabs, body]) redraw(part, "failed", () => null);
      return redraw(head, found.message, () => notice(sentence(found.message)));
    }
    const one = (incident = found.incident);
    redraw(head, one, () => [
      h("div", { class: "item" },
        h("div", {}, h("h2", {}, titleOf(one)), h("span", { class: "chips" }, badges(one))),
        mayAct() && h("div", { class: "actions" },
          button(one.acknowledged_by ? "Acknowledged" : "Acknowledge", () => act("a"), { class: "primary", disabled: Boolean(one.acknowledged_by) }),
          button(one.false_by ? "Not false…" : "False…", () => act("f")), button("Mute…", () => act("m")))),
      h("p", {}, sentence(one.reason)),
    ]);
    drawEvidence();
    redraw(body, found, () => facts(one, found.audit));
  }

  return { node, show, act, play };
}
