"""Speed and memory of a real daemon process, each figure beside its baseline. The method is in docs/measurements.md."""
