// The incident list, kept current, with the chosen incident beside it.

import { get, mayAct, poll, shared } from "./api.js";
import { filterBar, filterOf, remember } from "./filters.js";
import { ACTIONS, badges, evidenceUrl, incidentPane, muteList, placeOf, titleOf } from "./incident.js";
import { button, empty, fill, h, notice, redraw, sentence, when } from "./ui.js";

const PAGE = 50;

function row(incident, choose) {
  const snapshot = incident.evidence.find((item) => item.kind === "snapshot");
  const onerror = (event) => event.target.removeAttribute("src");
  return h("button", { class: `row ${incident.severity}`, onclick: choose },
    snapshot ? h("img", { class: "thumb", src: evidenceUrl(snapshot), alt: "", loading: "lazy", onerror }) : h("span", { class: "thumb" }),
    h("span", { class: "about" },
      h("strong", {}, titleOf(incident)), h("span", { class: "hint" }, placeOf(incident)),
      h("span", { class: "chips" }, badges(incident))),
    h("time", { class: "hint" }, when(incident.started_at)));
}

function nothing(values) {
  const { phase } = shared.state;
  if (Object.values(filterOf(values)).some(Boolean)) {
    return empty("No incident matches", h("a", { href: "#incidents", onclick: () => setTimeout(() => dispatchEvent(new Event("hashchange"))) }, "Clear the filters"));
  }
  if (phase === "waiting") {
    const draw = mayAct() && [" Meanwhile, ", h("a", { href: "#setup" }, "draw your zones"), "."];
    return empty("No run has begun", "Start ", h("code", {}, "yardwatch run"), " with this folder as its ", h("code", {}, "--out"), ", and incidents will appear here.", draw);
  }
  return empty("No incidents", phase === "finished" ? "This run raised none. " : "New ones appear here as they happen. ",
    h("a", { href: "#cameras" }, "See what the cameras saw"), ".");
}

export function incidentsPage(values) {
  let [incidents, cursors, turn] = [[], [], 0];
  const [list, paging, problem, mutes] = [h("div", { class: "rows" }), h("div", { class: "actions" }), h("div"), h("div")];
  const rows = new Map(); // By ID and revision, so that thumbnails load once.
  const pane = incidentPane(() => refresh().catch(failed), () => choose(""));
  const keys = h("p", { class: "hint wide-only" }, [["J", "next"], ["K", "previous"], ["P", "play"],
    ...(mayAct() ? [["A", "acknowledge"], ["F", "false"], ["M", "mute"]] : [])].map(([key, text]) => [h("kbd", {}, key), ` ${text} `]));
  const split = h("div", { class: "split" }, h("div", { class: "list" }, mutes, list, paging, keys), pane.node);
  const turnTo = (next) => {
    cursors = next;
    refresh().catch(failed);
  };
  const page = h("div", {}, filterBar("incidents", values, () => turnTo([])), problem, split);

  function choose(id, focus) {
    values.id = id;
    remember("incidents", values);
    draw();
    pane.show(id);
    if (focus) list.querySelector("[aria-current]")?.focus();
  }

  function draw() {
    const wanted = incidents.map((one) => {
      const key = `${one.incident_id}/${one.revision}`;
      const node = rows.get(key) ?? row(one, () => choose(one.incident_id));
      if (one.incident_id === values.id) node.setAttribute("aria-current", "true");
      else node.removeAttribute("aria-current");
      return [key, node];
    });
    rows.clear();
    for (const [key, node] of wanted) rows.set(key, node);
    redraw(list, rows.size ? [...rows.keys()] : [values, shared.state.phase], () => (rows.size ? [...rows.values()] : nothing(values)));
    redraw(paging, [cursors, rows.size === PAGE], () => [
      cursors.length > 0 && button("Newer", () => turnTo(cursors.slice(0, -1))),
      rows.size === PAGE && button("Older", () => turnTo([...cursors, incidents.at(-1).incident_id])),
    ]);
    split.classList.toggle("chosen", Boolean(values.id));
    split.classList.toggle("vacant", !values.id && !rows.size);
  }

  async function refresh() {
    const own = ++turn;
    const [found, muted] = await Promise.all([get("incidents", { ...filterOf(values), after: cursors.at(-1) }), get("mutes")]);
    if (own !== turn || !page.isConnected) return;
    incidents = found;
    fill(problem);
    redraw(mutes, muted, () => muteList(muted, refresh));
    if (!values.id && found.length && matchMedia("(min-width: 901px)").matches) return choose(found[0].incident_id);
    draw();
    await pane.show(values.id);
  }

  const failed = (error) => error.status && fill(problem, notice(sentence(error.message)));

  function onKey(event) {
    if (!page.isConnected) return removeEventListener("keydown", onKey);
    const busy = event.target.closest("input, select, textarea") || document.querySelector("dialog[open]");
    if (busy || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    const step = { j: 1, k: -1 }[key];
    if (step) {
      const next = incidents[incidents.findIndex((one) => one.incident_id === values.id) + step];
      if (next) choose(next.incident_id, true);
    } else if (key === "p") pane.play();
    else if (Object.hasOwn(ACTIONS, key) && mayAct() && !event.repeat) pane.act(key);
    else return;
    event.preventDefault();
  }

  addEventListener("keydown", onKey);
  poll(page, 1500, refresh, failed);
  return page;
}
