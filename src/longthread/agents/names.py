"""The agents' names alone. `--help` lists them, and must not load their modules."""

# These can also be installed into, and used as the background model.
INSTALLABLE = ("claude", "codex", "opencode", "pi")
ALL = (*INSTALLABLE, "gemini", "omp")
