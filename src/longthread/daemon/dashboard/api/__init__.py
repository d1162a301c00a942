"""What the pages ask for. Each module is imported when its page is first opened."""

PAGES = (
    "frame",
    "overview",
    "session",
    "cache",
    "memories",
    "background",
    "search",
    "settings",
    "logs",
)
