// Sign-in, the frame around the pages, and the choice of page.

import { get, mayAct, poll, send, shared } from "./api.js";
import { camerasPage } from "./cameras.js";
import { incidentsPage } from "./incidents.js";
import { planPage } from "./plan.js";
import { setupPage } from "./setup.js";
import { trendsPage } from "./trends.js";
import { attempt, button, chip, empty, field, fill, h, hint, notice, redraw, sentence } from "./ui.js";

const PAGES = {
  incidents: ["Incidents", incidentsPage],
  cameras: ["Cameras", camerasPage],
  plan: ["Floor plan", planPage],
  trends: ["Trends", trendsPage],
  setup: ["Set-up", setupPage],
};
const PHASES = {
  waiting: ["Waiting for a run", ""],
  running: ["Running", "good"],
  services: ["Live", "good"],
  finished: ["Run finished", ""],
  stalled: ["Run not responding", "bad"],
};
const main = h("main");
const nav = h("nav", { "aria-label": "Pages" });
const brand = () => h("span", { class: "brand" }, h("img", { src: "icon.svg", alt: "" }), "Yardwatch");

function signIn() {
  shared.user = null;
  const problem = h("div");
  async function onsubmit(event) {
    event.preventDefault();
    try {
      await send("POST", "session", Object.fromEntries(new FormData(event.target)));
      await start();
    } catch (error) {
      fill(problem, notice(error.message));
    }
  }
  const name = h("input", { name: "name", required: true, autocomplete: "username", autocapitalize: "none" });
  const password = h("input", { name: "password", type: "password", required: true, autocomplete: "current-password" });
  const form = h("form", { class: "card sign-in", onsubmit }, h("h1", {}, brand()),
    field("Name", name), field("Password", password), problem,
    h("button", { class: "primary" }, "Sign in"),
    hint("First time? The console printed a name and password when it started."));
  fill(document.body, form);
  name.focus();
}

function showPage() {
  if (!shared.user) return;
  const [wanted, search] = location.hash.slice(1).split("?");
  const page = Object.hasOwn(PAGES, wanted) ? wanted : "incidents";
  const names = Object.keys(PAGES).filter((name) => name !== "setup" || mayAct());
  fill(nav, names.map((name) =>
    h("a", { href: `#${name}`, "aria-current": name === page && "page" }, PAGES[name][0])));
  document.title = `${PAGES[page][0]} · Yardwatch`;
  const values = Object.fromEntries(new URLSearchParams(search));
  fill(main, names.includes(page) ? PAGES[page][1](values) : empty("Set-up needs the operator role"));
}

async function start() {
  shared.user = await get("session");
  const [status, banner] = [h("span", { class: "status" }), h("div", { class: "banner" })];
  const signOut = attempt(async () => {
    await send("DELETE", "session");
    location.reload();
  });
  const who = h("span", { class: "who" }, `${shared.user.name}${mayAct() ? "" : " (viewer)"}`);
  const header = h("header", {}, brand(), nav, status, who, button("Sign out", signOut, { class: "quiet" }));

  async function refresh() {
    const { site, phase, refusal } = (shared.state = await get("state"));
    redraw(status, [site, phase], () => [site !== "yardwatch" && h("span", { class: "site" }, site), chip(...PHASES[phase])]);
    redraw(banner, [refusal, phase], () => [
      refusal && notice(`The changed site file is not in force: ${refusal}`),
      phase === "stalled" && notice("The run has stopped answering. Nothing is being watched."),
    ]);
  }
  function failed(error) {
    redraw(status, null, () => chip("No connection", "bad"));
    redraw(banner, error.message, () => notice(sentence(error.message)));
  }
  await refresh().catch(failed);
  fill(document.body, header, banner, main);
  poll(header, 2000, refresh, failed);
  showPage();
}

addEventListener("hashchange", showPage);
addEventListener("signedout", signIn);
addEventListener("beforeunload", (event) => shared.unsaved && event.preventDefault());
start().catch((error) => (error.status === 401 ? signIn() : fill(document.body, notice(error.message))));
