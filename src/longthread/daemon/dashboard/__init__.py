"""The pages that the daemon serves. A page is one module in `api/` and one in `static/pages/`."""
