import { post } from "../api.js";
import { chart } from "../chart.js";
import { h } from "../dom.js";
import { ago, counted, dollars, number, percent, short } from "../format.js";
import { link } from "../router.js";
import { chosenSession, getOnce, noSessions, sessionLink, sessionPicker, titleOf } from "../sessions.js";
import { badge, button, card, dialog, empty, field, header, notice, stat, stats, tabs } from "../ui.js";
import { messagesTab, viewTab } from "./session_text.js";
import { blockTree, outlineOf } from "./session_tree.js";

const LOG_SCALE_FROM = 25; // windows of history; beyond it the view would be a flat line
const LOOK_UPS = "Calls of ctx_expand and ctx_search since the first fold. `longthread replay` counts blind steps.";
const KINDS = {
  setup: ["Instructions and tools", "grey"],
  memory: ["Memories", "good"],
  blocks: ["Blocks, plan and pins", "accent"],
  files: ["Working set", "blue"],
  talk: ["Recent conversation", "violet"],
  tools: ["Tool calls and results", "amber"],
  reasoning: ["Reasoning", "bad"],
};

const TABS = { "": ["Summary", summaryTab], messages: ["Messages", messagesTab], view: ["View", viewTab] };

export default async function page(route) {
  const session = await chosenSession(route);
  if (!session) return [header("Session"), noSessions()];
  const { id } = session;
  const { query } = route;
  const tab = Object.hasOwn(TABS, query.tab) ? query.tab : "";
  const [outline, picker] = await Promise.all([outlineOf(session), sessionPicker("session", session)]);
  const about = [session.agent, session.model, counted(session.messages, "message"), `used ${ago(session.used)}`, id];
  const tabLink = ([name, [title]]) => [link("session", { tab: name }), name === tab, title];
  return [
    header(titleOf(session), about.filter(Boolean).join(" · "), picker, controls(session)),
    tabs("Parts of the session", Object.entries(TABS).map(tabLink)),
    waiting(outline.pending),
    await TABS[tab][1](session, query, outline),
  ];
}

async function summaryTab(session, _, outline) {
  const { id } = session;
  const [points, shares] = await Promise.all([
    getOnce(session.requests, "session/trend", { id }),
    getOnce(session.requests, "session/view", { id }),
  ]);
  return [
    figures(session, outline.look_ups),
    session.shadow && card("Shadow mode: what folding would have done", shadow(session.shadow)),
    card("History and view", sizes(session, points)),
    h(
      "div.columns",
      card("In the view now", contents(shares, session.view_tokens), h("a", { href: link("session", { tab: "view" }) }, "Read it")),
      card("Pins", pins(id, outline), button("Add a pin", () => addPin(id))),
    ),
    card("Blocks", await blockTree(session, outline.blocks)),
  ];
}

const waiting = ({ fold, unpinned }) => [
  fold && notice("warn", "A fold is waiting for the session's next request."),
  unpinned.map((text) => notice("warn", "Unpinned, but in the view until a fold takes it out:", h("span.clip.muted", text))),
];

function shadow({ requests, folds, sent_tokens, folded_tokens, saving, saving_dollars }) {
  if (!folds) return empty(`Nothing would have been folded in ${counted(requests, "request")}.`);
  return stats(
    stat("Folds", number(folds), `in ${counted(requests, "request")}`),
    stat("Input tokens", short(folded_tokens), `estimated, in place of ${short(sent_tokens)}`),
    stat("Saving", percent(saving), `${saving_dollars == null ? "" : dollars(saving_dollars)} before look-ups`),
  );
}

function controls({ id, paused }) {
  const fold = () => post("session/fold", { id }).then(() => "The session will fold at its next request.");
  return [
    paused && h("span", { title: "Only the window can demand a fold" }, badge("paused", "warn")),
    button(paused ? "Resume" : "Pause", () => post("session/pause", { id, paused: !paused })),
    button("Fold", fold, "primary"),
  ];
}

function figures(session, lookUps) {
  const { window, last_fold: fold, net_saving_dollars: saved } = session;
  return stats(
    stat("View", short(session.view_tokens), window && `${percent(session.view_tokens / window)} of a ${short(window)} window`),
    stat("History", short(session.history_tokens), window && `${(session.history_tokens / window).toFixed(1)} times the window`),
    stat("Folds", number(session.folds), fold && `the last at ${fold.at}: ${fold.cause}`),
    lookUps &&
      stat("Look-ups", number(lookUps.calls), h("span", { title: LOOK_UPS }, `in the last ${counted(lookUps.messages, "message")}`)),
    stat("Cache hits", percent(session.cache_hit_rate), h("a", { href: sessionLink("cache", session) }, "See the misses")),
    stat("Net saving", percent(session.net_saving), `${saved == null ? "" : dollars(saved)} against compaction`),
  );
}

function sizes(session, points) {
  return chart({
    label: "Tokens in the history and in the view, by request",
    points,
    series: [
      { name: "History", tone: "grey", value: (point) => point.history },
      { name: "View", tone: "accent", value: (point) => point.view },
    ],
    marks: { name: "Folds", tone: "amber", count: (point) => point.folds },
    limit: { name: "Window", value: session.window },
    logarithmic: session.history_tokens > LOG_SCALE_FROM * session.window,
  });
}

function contents(shares, tokens) {
  const kinds = Object.entries(KINDS).filter(([kind]) => shares[kind]);
  if (!kinds.length) return empty("There is no view yet.");
  const slice = ([kind, [, tone]]) => h("i", { class: tone, style: { flexGrow: shares[kind] * 100 } });
  const row = ([kind, [name, tone]]) => [
    h("span.key", h("i.swatch", { class: tone }), name),
    h("span.number", number(shares[kind] * tokens)),
    h("span.number.muted", percent(shares[kind])),
  ];
  return [h("div.meter", kinds.map(slice)), h("div.shares", kinds.map(row))];
}

function pins(id, { pins: pinned, pending }) {
  if (!pinned.length) return empty("A pin stays in the view word for word, through every fold.");
  const row = ({ number, ref, text }) =>
    h(
      "div.pin",
      { key: number },
      h("p.text", ref && [h("code.muted", ref), " "], text, pending.pins.includes(number) && [" ", badge("from the next message", "warn")]),
      button("Unpin", () => post("session/unpin", { id, number }), "quiet"),
    );
  return pinned.map(row);
}

function addPin(id) {
  dialog({
    title: "Add a pin",
    body: field("Text to keep in the view", h("textarea", { name: "text", rows: 5 })),
    label: "Pin",
    submit: ({ text }) => post("session/pin", { id, text }).then(() => "Pinned, from the next message on."),
  });
}
