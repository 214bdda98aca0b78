// Building blocks. Text only ever enters the page as text nodes, never as markup.

function build(node, properties, children) {
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const h = (tag, properties, ...children) =>
  build(document.createElement(tag), properties, children);
export const svg = (tag, properties, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

export const button = (text, onclick, more) => h("button", { type: "button", onclick, ...more }, text);
export const chip = (text, kind = "") => h("span", { class: `chip ${kind}` }, text);
export const hint = (...text) => h("p", { class: "hint" }, text);
export const notice = (text, kind = "bad") => h("p", { class: `notice ${kind}`, role: "alert" }, text);
export const empty = (title, ...text) => h("div", { class: "empty" }, h("h2", {}, title), hint(text));
export const field = (label, input, about) =>
  h("label", { class: "field" }, h("span", {}, label), input, about && h("small", {}, about));
export const card = (title, ...body) => h("section", { class: "card" }, h("h2", {}, title), body);

/** Each option is a value, or [value, text]. */
export function select(options, value, properties) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  if (value && !pairs.some(([own]) => own === value)) pairs.push([value, value]);
  const nodes = pairs.map(([own, text]) => h("option", { value: own, selected: own === value }, text));
  return h("select", properties, nodes);
}

/** Draws only if `data` differs from last time, so that focus, selection and video survive. */
export function redraw(node, data, draw) {
  const key = JSON.stringify(data);
  if (node.drawn !== key) fill(node, draw());
  node.drawn = key;
}

/** A modal form. `submit` gets its values; what it throws is shown in the form. */
export function ask(title, fields, verb, submit) {
  const problem = h("div");
  const go = h("button", { class: "primary" }, verb);
  async function onsubmit(event) {
    event.preventDefault();
    go.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
      dialog.close();
    } catch (error) {
      fill(problem, notice(sentence(error.message)));
    }
    go.disabled = false;
  }
  const actions = h("div", { class: "actions end" }, button("Cancel", () => dialog.close()), go);
  const form = h("form", { onsubmit }, h("h2", {}, title), fields, problem, actions);
  const dialog = h("dialog", { onclose: () => dialog.remove(), "aria-label": title }, form);
  document.body.append(dialog);
  dialog.showModal();
}

export function toast(text, kind = "good") {
  document.querySelector(".toast")?.remove();
  const node = h("p", { class: `toast notice ${kind}`, role: "status" }, text);
  document.body.append(node);
  setTimeout(() => node.remove(), kind === "good" ? 3000 : 8000);
}

export const attempt = (work) => async (event) => {
  try {
    await work(event);
  } catch (error) {
    toast(sentence(error.message), "bad");
  }
};

export const sentence = (text) => (/^[\w-]+[.:[]/.test(text) ? text : text[0].toUpperCase() + text.slice(1));
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const count = (n, noun) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;
export const offset = (s) => `${Math.floor(s / 60)}:${String(Math.floor(s % 60)).padStart(2, "0")}`;

export function when(time) {
  const date = new Date(typeof time === "number" ? time * 1000 : time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], { dateStyle: today ? undefined : "medium", timeStyle: "medium" });
}

export function duration(s) {
  if (s < 90) return `${s < 10 ? s.toFixed(1) : Math.round(s)} s`;
  return s < 5400 ? `${Math.round(s / 60)} min` : `${Math.round(s / 3600)} h`;
}
