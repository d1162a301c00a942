// Each page is pages/NAME.js. Its default export is `async ({ project, projects, query }) => nodes`, and is called
// again at every refresh. `key` follows "g" on the keyboard. A page with `live: false` is not refreshed by the clock.
export const PAGES = [
  { name: "overview", title: "Overview", key: "o" },
  { name: "session", title: "Session", key: "s" },
  { name: "cache", title: "Cache", key: "c" },
  { name: "memories", title: "Memories", key: "m" },
  { name: "background", title: "Historian and dreamer", key: "d" },
  { name: "search", title: "Search", key: "f", live: false },
  { name: "settings", title: "Settings", key: "t" },
  { name: "logs", title: "Logs", key: "l" },
];
