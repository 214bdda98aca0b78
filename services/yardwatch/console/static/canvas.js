// Drawing on a camera's picture: clicks add points, and existing points can be dragged.

import { box, dot, label, picture, places, shape } from "./picture.js";
import { fill } from "./ui.js";

export const onCamera = (named, camera) => Object.fromEntries(Object.entries(named).filter(([, place]) => place.camera === camera));

/** `editor` has the draft, the tool and its points; `clicked` and `moved` tell of the user's changes. */
export function canvas(camera, editor, clicked, moved) {
  const view = picture(camera);
  let [size_wh, dragging, handles] = [null, null, []];

  function fraction(event) {
    const { left, top, width, height } = view.overlay.getBoundingClientRect();
    const snapped = (value) => (value < 0.008 ? 0 : value > 0.992 ? 1 : Number(value.toFixed(4)));
    return [snapped((event.clientX - left) / width), snapped((event.clientY - top) / height)];
  }

  const floorSize = () => (editor.draft.floors[camera]?.floor_image ?? size_wh).map(Number);
  const pixel = (point) => point.map((value, axis) => Number((value * floorSize()[axis]).toFixed(1)));

  function draw() {
    if (!size_wh) return;
    const { draft, tool, points, grid, highlight } = editor;
    const [zones, lines, masks] = [draft.zones, draft.lines, draft.masks].map((named) => onCamera(named, camera));
    const floor = tool === "floor" ? (draft.floors[camera]?.floor ?? []) : [];
    const corners = [...Object.values(zones), ...Object.values(masks)].flatMap((place) => place.polygon);
    const movable = tool ? [] : [...corners, ...Object.values(lines).flatMap((line) => [...line.points, line.inside])];
    handles = [
      ...movable.map((point) => ({ at: point.map(Number), move: (to) => point.splice(0, 2, ...to) })),
      ...floor.map((point, index) => ({ at: point.pixel.map((value, axis) => value / floorSize()[axis]), move: (to) => (point.pixel = pixel(to)), text: String(index + 1) })),
    ];
    view.node.classList.toggle("drawing", Boolean(tool));
    fill(view.overlay,
      tool === "floor" ? grid?.lines?.map((line) => shape("polyline", line, "metre")) : places({ zones, lines, masks }),
      shape(tool === "lines" ? "polyline" : "polygon", points, "sketch"), points.map((point) => dot(point, "corner")),
      highlight && box(highlight, "hazard"),
      handles.map(({ at, text }, index) => [dot(at, "handle", { "data-handle": index }), text && label(at, `\u00a0\u00a0${text}`)]));
  }

  view.overlay.addEventListener("pointerdown", (event) => {
    dragging = handles[event.target.dataset.handle] ?? null;
    if (dragging) view.overlay.setPointerCapture(event.pointerId);
    else if (editor.tool && event.button === 0) {
      event.preventDefault();
      clicked(fraction(event));
    }
  });
  view.overlay.addEventListener("pointermove", (event) => {
    if (!dragging) return;
    dragging.move(fraction(event));
    draw();
  });
  view.overlay.addEventListener("lostpointercapture", () => {
    dragging = null;
    moved();
  });

  function show(found) {
    size_wh = found.size_wh;
    view.show(found);
    draw();
  }

  return { node: view.node, show, draw, pixel, floorSize };
}
