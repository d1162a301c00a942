"""A script for `ScriptedModel` that summarises faithfully, if dully. It shows nothing about a real model's quality."""

import re


def span_of(request):
    return re.search(r"That was the record of (m\d+(?:-m\d+)?)\.", request.text)[1]


def faithful(request, label="Worked"):
    refs = span_of(request).split("-")
    return f"Goal: {label} on it ({refs[0]}).\nDone: Got through it ({refs[-1]})."
