import { chart } from "../chart.js";
import { h } from "../dom.js";
import { number, percent, time } from "../format.js";
import { setQuery } from "../router.js";
import { chosenSession, getOnce, noSessions, sessionPicker } from "../sessions.js";
import { badge, card, header, pager, stat, stats, table } from "../ui.js";

const CAUSES = {
  fold: ["Our fold", "accent", "A fold rewrote the view."],
  expiry: ["Expiry", "blue", "The session was idle for longer than the provider keeps its cache."],
  setup: ["Tools or instructions", "warn", "The agent changed its tools or instructions."],
  model: ["Model", "warn", "The agent changed its model."],
  history: ["History", "warn", "An earlier message changed."],
  provider: ["Provider", "grey", "No change was found. The provider did not use its cache."],
};
const PLACES = { tools: "the tools", system: "the instructions", instructions: "the instructions", model: "the model" };

export default async function cache(route) {
  const session = await chosenSession(route);
  if (!session) return [header("Cache"), noSessions()];
  const { id } = session;
  const all = route.query.show === "all";
  const [points, page, picker] = await Promise.all([
    getOnce(session.requests, "session/trend", { id }),
    getOnce(session.requests, "cache/requests", { id, only_misses: !all, offset: route.query.offset }),
    sessionPicker("cache", session),
  ]);
  const count = (...causes) => causes.reduce((sum, cause) => sum + (page.misses[cause] ?? 0), 0);
  const filter = (label, show) =>
    h("button", { "aria-pressed": String(all === Boolean(show)), onclick: () => setQuery({ show, offset: null }) }, label);
  return [
    header("Cache", "What the provider read from its cache, and why it sometimes could not", picker),
    stats(
      stat("Cache hits", percent(session.cache_hit_rate), "of input tokens"),
      stat("Our folds", number(count("fold")), "misses"),
      stat("Expiry", number(count("expiry")), "misses"),
      stat("The agent's changes", number(count("setup", "model", "history")), "misses"),
      stat("The provider", number(count("provider")), "misses"),
    ),
    card("Input tokens per request", usage(points)),
    card(
      "Requests",
      [
        table(COLUMNS, page.rows, { none: all ? "No requests yet." : "No miss has been recorded." }),
        pager({ ...page, total: all ? session.requests : count(...Object.keys(CAUSES)) }),
      ],
      filter("Misses", null),
      filter("All", "all"),
    ),
  ];
}

const uncached = (row) => Math.max(row.input - row.read - row.written, 0);

const usage = (points) =>
  chart({
    label: "Input tokens read from the cache, written to it and uncached, by request",
    points,
    stacked: true,
    series: [
      { name: "Read", tone: "accent", value: (point) => point.read },
      { name: "Written", tone: "amber", value: (point) => point.written },
      { name: "Uncached", tone: "grey", value: uncached },
    ],
    marks: { name: "Misses", tone: "bad", count: (point) => point.misses },
  });

const COLUMNS = [
  { title: "Message", cell: (row) => h("code", row.head) },
  { title: "Time", cell: (row) => h("time.muted", time(row.created_at)) },
  { title: "Read", class: "number", cell: (row) => number(row.read) },
  { title: "Written", class: "number", cell: (row) => number(row.written) },
  { title: "Uncached", class: "number", cell: (row) => number(uncached(row)) },
  { title: "Cause of the miss", class: "wide", cell: cause },
];

function cause({ miss, difference, measured }) {
  if (!miss) return !measured && h("span.muted", "Estimated: the provider gave no usage.");
  const [name, tone, why] = CAUSES[miss];
  if (!difference) return h("div.cause", badge(name, tone), h("span.muted", why));
  const { place, shared, before, after } = difference;
  const where = `First difference in ${PLACES[place] ?? `a message (${place})`}`;
  const side = (label, mark, text) => field(label, h("pre", h("span.muted", shared), h(mark, text)));
  const sides = before === after ? "It is inside a secret." : [side("Before", "del", before), side("After", "ins", after)];
  return h("details", h("summary", badge(name, tone), h("span.clip.muted", where)), h("div.stack", why, sides));
}

const field = (label, body) => h("div.field", label, body);
