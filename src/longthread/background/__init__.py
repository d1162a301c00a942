"""Slow work, off the request path: the worker and everything that calls a model."""
