"""longthread keeps a coding agent's session alive. The names here are its Python API: see docs/library.md."""

from longthread.errors import UserError

__all__ = ["Hit", "Memory", "Session", "ToolResult", "UserError", "View"]

TYPE_CHECKING = False  # every command imports this module, so it loads nothing, not even `typing`
if TYPE_CHECKING:
    from longthread.library.results import Hit, Memory, ToolResult
    from longthread.library.session import Session
    from longthread.library.view import View
else:
    _MODULES = {"Hit": "results", "Memory": "results", "Session": "session", "ToolResult": "results", "View": "view"}

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name not in _MODULES:
            raise AttributeError(f"module 'longthread' has no attribute {name!r}")
        return getattr(import_module(f"longthread.library.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
