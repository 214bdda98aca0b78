// Set-up: edits a draft of the site file, which the server checks and saves.

import { get, poll, send, shared } from "./api.js";
import { canvas } from "./canvas.js";
import { KINDS, fitFloor, floorPanel, placesPanel, rulesPanel, versionsPanel } from "./panels.js";
import { ask, attempt, button, field, fill, h, hint, notice, redraw, select, sentence, toast } from "./ui.js";

const TOOLS = {
  zones: ["Draw zone", "Click each corner on the ground, where feet would be. Then press Finish."],
  lines: ["Draw line", "Click both ends of the line, and then the side that counts as in."],
  masks: ["Draw privacy mask", "Click each corner of what must never be seen or recorded. Then press Finish."],
  floor: ["Floor points", "Click four or more far-apart marks on the floor, and type where each lies in metres."],
};
const FIRST_RULES = {
  zones: [["intrusion", "Someone enters it"], ["no_helmet", "Someone in it has no helmet"], ["forbidden_vehicle", "A vehicle is in it"], ["loitering", "Someone loiters in it"]],
  lines: [["line_crossing", "Someone crosses it"]],
};
const editor = { file: null, draft: null, camera: null }; // It outlasts the page, and so do unsaved changes.

function load(file) {
  Object.assign(editor, { file, draft: structuredClone(file.draft) });
  if (!Object.hasOwn(file.cameras, editor.camera)) [editor.camera] = Object.keys(file.cameras);
  shared.unsaved = false;
}

export function setupPage() {
  const [bar, tools, stage, side, problem] = [h("div", { class: "filters unfolded" }), h("div"), h("div", { class: "screen" }), h("div", { class: "stack" }), h("div")];
  const [page, saving] = [h("div"), h("span", { class: "actions last" })];
  const call = (path, more) => send("POST", `setup/${path}`, { base: editor.file.base, draft: editor.draft, ...more });
  const use = (tool) => changed(Object.assign(editor, { tool, points: [] }));
  Object.assign(editor, { call, changed, adjusted, tool: null, points: [], fit: h("div") });

  function clicked(point) {
    const { tool, points, draft, camera, view } = editor;
    const near = (other) => other && Math.hypot(other[0] - point[0], other[1] - point[1]) < 0.012;
    if (tool === "floor") {
      const own = (draft.floors[camera] ??= {});
      own.floor_image ??= view.floorSize();
      (own.floor ??= []).push({ pixel: view.pixel(point), metres: ["", ""] });
    } else if (tool !== "lines" && points.length >= 3 && (near(points[0]) || near(points.at(-1)))) return finish();
    else if (!near(points.at(-1))) points.splice(tool === "lines" ? 2 : points.length, 1, point);
    changed();
    if (tool === "floor") [...side.querySelectorAll(".point input")].at(-2).focus({ preventScroll: true });
    if (tool === "lines" && points.length === 3) finish();
  }

  function finish() {
    const { tool, points, camera } = editor;
    const rules = FIRST_RULES[tool] && select([...FIRST_RULES[tool], ["", "No rule for now"]], FIRST_RULES[tool][0][0], { name: "type" });
    const fields = [field("Name", h("input", { name: "name", required: true, maxlength: 100, autocomplete: "off" })), rules && field("Raise an incident when", rules)];
    ask(`New ${KINDS[tool]}`, fields, "Add", async (form) => {
      const [name, draft] = [form.name.trim(), structuredClone(editor.draft)];
      if (!name || name in draft[tool]) throw new Error(`That name is taken or empty; choose another.`);
      draft[tool][name] = tool === "lines" ? { camera, points: points.slice(0, 2), inside: points[2] } : { camera, polygon: points };
      if (form.type) draft.rules.push({ type: form.type, [KINDS[tool]]: name });
      await call("check", { draft });
      editor.draft = draft;
      use(null);
    });
  }

  function save() {
    const fields = field("What changed? (optional)", h("input", { name: "note", maxlength: 2000, autocomplete: "off" }));
    ask(`Save ${editor.file.name}`, fields, "Save", async ({ note }) => {
      load(await send("PUT", "setup", { base: editor.file.base, draft: editor.draft, note }));
      toast({ running: "Saved. The run takes it up in a few seconds.", services: "Saved. The services take it up by themselves." }[shared.state.phase] ?? "Saved for the next run.");
      use(null);
    });
  }

  const download = attempt(async () => {
    const href = URL.createObjectURL(new Blob([(await call("check")).text], { type: "application/yaml" }));
    h("a", { href, download: editor.file.name }).click();
  });
  const discard = attempt(async () => confirm("Discard your unsaved changes?") && open(load(await get("setup"))));

  /** After a change that leaves the panels as they are. */
  function adjusted() {
    const { file, draft } = editor;
    const unsaved = (shared.unsaved = JSON.stringify(draft) !== JSON.stringify(file.draft));
    redraw(saving, [unsaved, file.writable], () => [
      unsaved && [h("span", { class: "hint" }, "Unsaved changes"), button("Discard", discard)],
      button("Download", download, { class: !file.writable && "primary" }),
      file.writable && button("Save…", save, { class: "primary", disabled: !unsaved }),
    ]);
    fill(problem, !file.writable && notice("The site file is read-only here. Download your changes and install the file yourself.", "warn"));
    editor.view.draw();
    if (editor.tool === "floor" && editor.view.node.isConnected) fitFloor(editor);
  }

  function changed() {
    const { tool, points } = editor;
    const idle = Object.entries(TOOLS).map(([name, [text]]) => button(text, () => use(name)));
    const drawing = tool === "floor" ? button("Done", () => use(null), { class: "primary" }) : [
      tool !== "lines" && button("Finish", finish, { class: "primary", disabled: points.length < 3 }),
      button("Undo point", () => changed(points.pop()), { disabled: !points.length }), button("Cancel", () => use(null)),
    ];
    fill(tools, h("div", { class: "actions" }, tool ? drawing : idle), hint(tool ? TOOLS[tool][1] : "Choose a tool, or drag a corner to move it."));
    fill(side, tool === "floor" ? floorPanel(editor) : [placesPanel(editor), rulesPanel(editor), versionsPanel(editor)]);
    adjusted();
  }

  function open() {
    const { camera } = editor;
    const view = (editor.view = canvas(camera, editor, clicked, adjusted));
    const waiting = h("div", {}, hint("Loading the picture…"));
    const onchange = ({ target }) => open((editor.camera = target.value));
    fill(bar, select(Object.keys(editor.file.cameras), camera, { onchange, "aria-label": "Camera" }), saving);
    fill(page, bar, problem, h("div", { class: "columns" }, h("section", { class: "card" }, tools, fill(stage, waiting)), side));
    use(null);
    poll(waiting, 2000, async () => {
      view.show(await get("view", { camera }));
      redraw(waiting, "picture", () => view.node);
    }, (error) => view.node.isConnected || fill(waiting, hint(`${sentence(error.message)}. Drawing needs a picture from this camera.`)));
  }

  (shared.unsaved ? Promise.resolve() : get("setup").then(load)).then(open, (error) => fill(page, notice(sentence(error.message))));
  return page;
}
