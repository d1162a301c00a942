// Each page is pages/NAME.js. Its default export is `async ({ project, projects, query }) => nodes`, and is called
// again at every refresh. `key` follows "g" on the keyboard. A page with `live: false` is not refreshed by the clock.
export const PAGES = [
  { name: "overview", title: "Overview", key: "o" },
  { name: "session", title: "Session", key: "s" },
  { name: "cache", title: "Cache", key: "c" },
];
