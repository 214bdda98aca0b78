// Where people are on each floor, and one person's route across cameras.

import { get, mayAct, poll, query, shared } from "./api.js";
import { card, empty, fill, h, hint, notice, redraw, sentence, svg, when } from "./ui.js";

const WIDTH = 900;

function map(cameras, legs) {
  const fixed = cameras.flatMap((camera) => [...camera.given, ...Object.values(camera.zones).flat()]);
  const all = [...fixed, ...legs.flatMap((leg) => leg.path), ...cameras.flatMap((camera) => Object.values(camera.people).flat())];
  const span = (points, axis) => [Math.min(...points.map((p) => p[axis])), Math.max(...points.map((p) => p[axis]))];
  const reach = Math.max(...[0, 1].map((axis) => span(fixed, axis)[1] - span(fixed, axis)[0]));
  const step = [1, 2, 5, 10, 20, 50, 100].find((metres) => reach / metres < 20) ?? 10 ** Math.ceil(Math.log10(reach / 10));
  const snap = 2 * step; // So that the map does not shift with each step that someone takes.
  const [[left, right], [bottom, top]] = [0, 1].map((axis) => span(all, axis)).map(([low, high]) => [Math.floor(low / snap - 0.2) * snap, Math.ceil(high / snap + 0.2) * snap]);
  const scale = Math.min(WIDTH, innerWidth - 60) / Math.max(right - left, 1.5 * (top - bottom) * (innerWidth > WIDTH) || top - bottom);
  const at = ([x, y]) => [(x - left) * scale, (top - y) * scale];
  const path = (tag, points, kind) => svg(tag, { points: points.map(at).join(" "), class: kind });
  const text = (point, words) => svg("text", { x: at(point)[0] + 9, y: at(point)[1] - 7 }, words);
  const dot = (point, kind) => svg("circle", { cx: at(point)[0], cy: at(point)[1], r: 6, class: kind });
  const lines = [];
  for (let x = left; x <= right; x += step) lines.push(path("polyline", [[x, bottom], [x, top]], "grid"));
  for (let y = bottom; y <= top; y += step) lines.push(path("polyline", [[left, y], [right, y]], "grid"));
  const [width, height] = at([right, bottom]);
  return [
    svg("svg", { class: "map", viewBox: `0 0 ${width} ${height}`, width, height, role: "img", "aria-label": "Floor plan" }, lines,
      cameras.map((camera) => Object.entries(camera.zones).map(([name, corners]) => [path("polygon", corners, "zone"), text(corners[0], name)])),
      legs.map((leg) => leg.path.length > 0 && [path("polyline", leg.path, "route"), dot(leg.path[0], "start"), text(leg.path[0], `${leg.number}. ${leg.camera}`)]),
      cameras.map((camera) => Object.entries(camera.people).map(([id, trail]) => svg("a", { href: `#plan${query({ identity: `${camera.camera}/${id}` })}` },
        path("polyline", trail, "trail"), dot(trail.at(-1), "person"), text(trail.at(-1), `${camera.camera}/${id}`))))),
    hint(`Squares are ${step} m. ${shared.state.phase === "finished" ? "These are the last positions of the run. " : ""}Choose a person to see their route.`),
    cameras.map((camera) => camera.silent && notice(`No recent positions from ${camera.camera}.`, "warn")),
  ];
}

export function planPage({ identity = "" }) {
  let legs = [];
  const [maps, steps] = [h("div", { class: "stack" }), h("div")];
  const input = h("input", { value: identity, placeholder: "gate/12", "aria-label": "Person", required: true });
  function onsubmit(event) {
    event.preventDefault();
    location.hash = `plan${query({ identity: input.value })}`;
  }
  const route = card("A person's route", h("form", { class: "actions", onsubmit }, input, h("button", {}, "Show")), steps);
  const page = h("div", { class: "columns" }, maps, route);
  const failed = (node) => (error) => redraw(node, error.message, () => notice(sentence(error.message)));

  poll(page, 1000, async () => {
    const cameras = await get("plan");
    const planes = [...new Set(cameras.map((camera) => camera.plane))];
    const how = mayAct() && [" Add them under ", h("a", { href: "#setup" }, "Set-up"), "."];
    redraw(maps, [cameras, legs, innerWidth], () => (planes.length
      ? planes.map((plane) => card(plane, map(cameras.filter((one) => one.plane === plane), legs.filter((one) => one.plane === plane))))
      : empty("No floor plan yet", "A camera needs four floor points before people can be placed in metres.", how)));
  }, failed(maps));

  if (!identity) fill(steps, hint("Enter a camera and track number, or follow the link in an incident."));
  else poll(page, 15_000, async () => {
    legs = (await get("route", { identity })).map((leg, index) => ({ ...leg, number: index + 1 }));
    const times = (leg) => (leg.first_s ? `${when(leg.first_s)} to ${when(leg.last_s)}` : "Its times are no longer recorded");
    redraw(steps, legs, () => (legs.length
      ? [h("ol", {}, legs.map((leg) => h("li", {}, h("strong", {}, leg.camera), `, track ${leg.track_id}`, hint(times(leg))))),
        legs.length > 1 && hint("Tracks are joined by appearance and place, which can be wrong.")]
      : hint("Nobody of that name is among the recorded tracks.")));
  }, failed(steps));
  return page;
}
