"""Checks of an installation, each finding with its fix, and a report of them for a bug tracker."""
