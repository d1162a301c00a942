"""The process for slow work. The daemon starts it when the queue has something due, and it ends when idle."""
