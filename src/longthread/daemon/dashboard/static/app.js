// The frame: the sidebar, and drawing the page again as the address or the data change.
import { get } from "./api.js";
import { h, patch } from "./dom.js";
import { showKeys } from "./keys.js";
import { PAGES } from "./pages.js";
import { drawWith, link, route, setQuery } from "./router.js";
import { empty, notice } from "./ui.js";

const REFRESH_MS = 3000;
const main = document.querySelector("main");
let shown = null; // the page
let shownAt = null; // its address
let newest = 0;
let timer;

async function draw() {
  clearTimeout(timer);
  const turn = ++newest;
  const started = performance.now();
  const address = location.hash;
  const { page: name, query } = route();
  const page = PAGES.find((each) => each.name === name);
  let nodes, failure;
  try {
    const projects = await get("frame/projects");
    if (turn !== newest) return;
    // Without a project in the address, the page would follow whichever was used last.
    if (!query.project && projects.length) return address === location.hash && setQuery({ project: projects[0].id }, { replace: true });
    const project = projects.find((each) => String(each.id) === query.project);
    patch(document.querySelector("#sidebar"), sidebar(page, projects, project));
    if (query.project && !project) throw Object.assign(new Error("There is no such project."), { refused: true });
    const module = page && (await import(`./pages/${page.name}.js`));
    nodes = module ? await module.default({ project: project?.id, projects, query }) : empty("There is no such page.");
  } catch (error) {
    failure = error;
  }
  if (turn !== newest || address !== location.hash) return;
  show(page, nodes, failure);
  // A slow page waits longer, so that watching never takes much from the agents' requests.
  const pause = Math.max(REFRESH_MS, 5 * (performance.now() - started));
  if (failure || page?.live !== false) timer = setTimeout(() => document.hidden || draw(), pause);
}

function show(page, nodes, failure) {
  const focused = document.activeElement;
  const arrived = shown !== page;
  if (arrived) main.replaceChildren(h("div.failure", { role: "alert" }), h("div.page"));
  const moved = shownAt !== location.hash;
  const wayOut = failure?.refused && [" ", h("a", { href: "#/" }, "Go to the overview")];
  patch(main.firstChild, failure && notice("bad", failure.message, wayOut));
  // While the daemon is away the page stays, with whatever was typed, but cannot be used.
  main.lastChild.inert = Boolean(failure);
  if (!failure || failure.refused || moved) patch(main.lastChild, nodes);
  main.removeAttribute("aria-busy");
  if (arrived) {
    document.title = `${page?.title ?? "Not found"} · longthread`;
    scrollTo(0, 0);
  }
  const target = arrived ? (main.querySelector("[autofocus]") ?? main) : focused;
  if (target !== document.activeElement) (target.isConnected ? target : main).focus({ preventScroll: true });
  if (moved) (main.querySelector(".current mark") ?? main.querySelector(".current"))?.scrollIntoView({ block: "nearest" });
  shown = page;
  shownAt = location.hash;
}

function sidebar(current, projects, project) {
  const choose = (event) => (location.hash = link(route().page, { project: event.target.value }));
  const options = projects.map(({ id, name }) => h("option", { key: id, value: id, selected: id === project?.id }, name));
  if (!project) options.unshift(h("option", { value: "", disabled: true, selected: true }, "Choose one"));
  return [
    h("a.brand", { href: link("overview") }, "longthread"),
    projects.length > 0 && h("label.field", "Project", h("select", { id: "project", onchange: choose }, options)),
    h(
      "nav",
      { "aria-label": "Pages" },
      PAGES.map((page) => h("a", { href: link(page.name), "aria-current": page === current && "page" }, page.title)),
    ),
    h("button.quiet.keys", { onclick: showKeys }, "Keyboard", h("kbd", "?")),
  ];
}

addEventListener("hashchange", () => {
  main.setAttribute("aria-busy", "true"); // its buttons belong to the address that was left
  draw();
});
drawWith(draw);
document.addEventListener("visibilitychange", () => document.hidden || draw());
draw();
