// The frame: the sidebar, and drawing the page again as the address or the data change.
import { get } from "./api.js";
import { h, patch } from "./dom.js";
import { showKeys } from "./keys.js";
import { PAGES } from "./pages.js";
import { link, route } from "./router.js";
import { empty, notice } from "./ui.js";

const REFRESH_MS = 3000;
const main = document.querySelector("main");
let shown = null;
let newest = 0;
let timer;

async function draw() {
  clearTimeout(timer);
  const turn = ++newest;
  const started = performance.now();
  const { page: name, query } = route();
  const page = PAGES.find((each) => each.name === name);
  let nodes, failure;
  try {
    const projects = await get("frame/projects");
    const project = projects.find((each) => String(each.id) === query.project) ?? projects[0];
    if (turn !== newest) return;
    patch(document.querySelector("#sidebar"), sidebar(page, projects, project));
    const module = page && (await import(`./pages/${page.name}.js`));
    nodes = module ? await module.default({ project: project?.id, projects, query }) : empty("There is no such page.");
  } catch (error) {
    failure = error.message;
  }
  if (turn !== newest) return;
  show(page, nodes, failure);
  // A slow page waits longer, so that watching never takes much from the agents' requests.
  const pause = Math.max(REFRESH_MS, 5 * (performance.now() - started));
  if (failure || page?.live !== false) timer = setTimeout(() => document.hidden || draw(), pause);
}

function show(page, nodes, failure) {
  const focused = document.activeElement;
  const arrived = shown !== page;
  if (arrived) main.replaceChildren(h("div.failure", { role: "alert" }), h("div.page"));
  patch(main.firstChild, failure && notice("bad", failure));
  if (!failure) patch(main.lastChild, nodes); // after a failure, what was there stays
  main.removeAttribute("aria-busy");
  if (arrived) {
    document.title = `${page?.title ?? "Not found"} · longthread`;
    scrollTo(0, 0);
  }
  const target = arrived ? (main.querySelector("[autofocus]") ?? main) : focused;
  if (target !== document.activeElement) (target.isConnected ? target : main).focus({ preventScroll: true });
  shown = page;
}

function sidebar(current, projects, project) {
  const choose = (event) => (location.hash = link(route().page, { project: event.target.value }));
  const options = projects.map(({ id, name }) => h("option", { key: id, value: id, selected: id === project.id }, name));
  const picker = document.querySelector("#project");
  if (picker && project && picker.value !== String(project.id)) picker.value = project.id;
  return [
    h("a.brand", { href: link("overview") }, "longthread"),
    project && h("label.field", "Project", h("select", { id: "project", onchange: choose }, options)),
    h(
      "nav",
      { "aria-label": "Pages" },
      PAGES.map((page) => h("a", { href: link(page.name), "aria-current": page === current && "page" }, page.title)),
    ),
    h("button.quiet.keys", { onclick: showKeys }, "Keyboard", h("kbd", "?")),
  ];
}

addEventListener("hashchange", draw);
addEventListener("refresh", draw);
document.addEventListener("visibilitychange", () => document.hidden || draw());
draw();
