// Each camera's current picture and health.

import { get, poll, query, shared } from "./api.js";
import { marks, picture, places } from "./picture.js";
import { chip, duration, empty, fill, h, hint, redraw, sentence, when } from "./ui.js";

const SILENT_S = 15;
let faults = []; // Open incidents, which also tell of a frozen, covered or moved camera.

function health(camera, fault) {
  const { phase, now_s } = shared.state;
  if (phase === "waiting") return ["Not started", ""];
  if (phase === "stalled") return ["Not watched", "bad"];
  if (camera.finished || phase === "finished") {
    return camera.last_frame_s ? [camera.finished ? "Finished" : "Stopped", camera.problem ? "warn" : ""] : ["No picture", "bad"];
  }
  const working = fault ? ["Fault", "warn"] : [camera.live ? "Live" : "Analysing", "good"];
  if (!camera.live) return working;
  if (!camera.last_frame_s) return camera.problem ? ["No picture", "bad"] : ["Connecting", "warn"];
  const silent_s = now_s - camera.last_frame_s;
  return camera.problem || silent_s > SILENT_S ? [`Silent for ${duration(silent_s)}`, "bad"] : working;
}

function tile(name, large) {
  const [view, screen, head, foot] = [picture(name), h("a", { class: "screen", href: `#cameras${query({ camera: large ? "" : name })}` }, hint("Loading…")), h("div", { class: "item" }), h("div")];
  const node = h("section", { class: "card" }, head, screen, foot);
  let shownAt = null;

  async function refresh() {
    const camera = shared.state.cameras[name] ?? {};
    const fault = faults.find((one) => one.cameras.includes(name));
    const [text, kind] = health(camera, fault);
    redraw(head, text, () => [h("h2", {}, name), chip(text, kind)]);
    node.classList.toggle("stale", kind === "bad");
    const { top, bottom } = node.getBoundingClientRect();
    if (!document.hidden && bottom > 0 && top < innerHeight) {
      const found = await get("view", { camera: name }).catch((error) => error);
      if (found instanceof Error) {
        if (view.node.isConnected) node.classList.add("stale");
        else redraw(screen, found.message, () => hint(sentence(found.message)));
      } else {
        view.show(found);
        shownAt = found.time_s;
        fill(view.overlay, places(found.places), marks(found));
        redraw(screen, "picture", () => view.node);
      }
    }
    const problem = camera.problem ?? fault?.reason;
    const lines = [problem && sentence(problem), [camera.source, shownAt && `picture of ${when(shownAt)}`].filter(Boolean).join(" · ")];
    redraw(foot, lines, () => lines.map((line) => line && hint(line)));
  }

  poll(node, large ? 400 : 1000, refresh, reportError);
  return node;
}

export function camerasPage({ camera }) {
  const page = h("div", { class: camera ? "single" : "tiles" });
  poll(page, 1000, async () => {
    const all = Object.keys(shared.state.cameras);
    redraw(page, all, () => {
      if (all.includes(camera)) return [h("p", {}, h("a", { href: "#cameras" }, "‹ All cameras")), tile(camera, true)];
      return all.length ? all.map((name) => tile(name)) : empty("No cameras to show", "They appear once a run or the ingest service reports them.");
    });
  }, reportError);
  poll(page, 5000, async () => (faults = await get("incidents", { rule: "camera_fault", open_only: true })), () => (faults = []));
  return page;
}
