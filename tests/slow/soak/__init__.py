"""Random agents meet random faults, over HTTP and through the real daemon. See docs/operations.md."""
