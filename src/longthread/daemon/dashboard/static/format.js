// Figures as people read them. A missing one is a dash.

const orDash = (format) => (value) => (value == null ? "–" : format(value));
const numbers = (options) => orDash(new Intl.NumberFormat("en", options).format);
const dates = (options) => orDash((seconds) => new Date(seconds * 1000).toLocaleString(undefined, options));
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

export const number = numbers({ maximumFractionDigits: 0 });
export const short = numbers({ notation: "compact" });
export const percent = numbers({ style: "percent", signDisplay: "negative" });
export const dollars = numbers({ style: "currency", currency: "USD", signDisplay: "negative" });
export const time = dates({ month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** "3 hours ago", or "in 3 hours". */
export const ago = orDash((seconds) => {
  const ahead = seconds - Date.now() / 1000;
  const [unit, length] = UNITS.find(([, length]) => Math.abs(ahead) >= length) ?? [];
  return unit ? new Intl.RelativeTimeFormat("en").format(Math.trunc(ahead / length), unit) : "just now";
});
