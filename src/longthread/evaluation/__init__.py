"""Measuring longthread: the simulated provider, replay, the demo and the quiz."""
