// A camera's picture with things drawn over it. Points are fractions of the picture.

import { h, svg } from "./ui.js";

const percent = (fraction) => `${100 * fraction}%`;

/** Shapes stretch with the picture; strokes, dots and text keep their size. */
export function shape(tag, points, kind) {
  const outline = svg(tag, { points: points.join(" "), class: kind });
  return svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, outline);
}

export const dot = ([x, y], kind, more) => svg("circle", { cx: percent(x), cy: percent(y), r: 6, class: kind, ...more });

export function label([x, y], text, kind = "") {
  const place = { x: percent(Math.min(Math.max(x, 0.005), 0.995)), y: percent(Math.min(y, 0.99)), dy: y < 0.07 ? 16 : -6 };
  return svg("text", { ...place, class: kind, "text-anchor": x > 0.85 ? "end" : "start" }, text);
}

export const box = ([left, top, right, bottom], kind) =>
  shape("polygon", [[left, top], [right, top], [right, bottom], [left, bottom]], `box ${kind}`);

const topmost = (points) => points.reduce((best, point) => (Number(point[1]) < Number(best[1]) ? point : best)).map(Number);

export function places({ zones = {}, lines = {}, masks = {} }) {
  const areas = (named, kind) => Object.entries(named).map(([name, { polygon }]) => [shape("polygon", polygon, kind), label(topmost(polygon), name)]);
  return [
    areas(masks, "mask"), areas(zones, "zone"),
    Object.entries(lines).map(([name, { points, inside }]) => {
      const middle = [0, 1].map((axis) => (Number(points[0][axis]) + Number(points[1][axis])) / 2);
      return [shape("polyline", points, "line"), shape("polyline", [middle, inside], "line inward"), label(topmost(points), name), label(inside.map(Number), "in")];
    }),
  ];
}

export function marks(view) {
  return view.marks.map((mark, index) => {
    const kind = mark.hazards.length ? "hazard" : mark.headwear;
    const what = mark.hazards.join(", ") || mark.label || { helmet: "helmet", bare: "no helmet" }[mark.headwear];
    const text = [mark.track_id, what].filter(Boolean).join(" ");
    return [shape("polyline", view.trails[index], `trail ${kind}`), box(mark.box, kind), label(mark.box, text, kind)];
  });
}

export function picture(camera) {
  const [image, overlay] = [h("img", { alt: `Picture from ${camera}`, draggable: "false" }), svg("svg", { class: "overlay" })];
  const show = (view) => {
    image.src = `data:image/jpeg;base64,${view.jpeg}`;
    image.style.aspectRatio = view.size_wh.join("/"); // The detector's picture is a little stretched.
  };
  return { node: h("div", { class: "picture" }, image, overlay), overlay, show };
}
