"""The rarer things that agents put into a history, for the random agent to send."""

import base64
from dataclasses import dataclass, replace

from longthread.evaluation.simulator import Native

IN_ANOTHER_API = "<system-reminder>Something that this API has no form for.</system-reminder>"
_PDF_URL = "data:application/pdf;base64,"


@dataclass(frozen=True)
class Shape(Native):
    kind: str = ""
    mark: str = ""  # found in every request that holds it
    starts: str = ""  # the id of a call that takes late results
    answers: str = ""


def said(role, *blocks):
    return {"role": role, "content": list(blocks)}


def use(call_id, name="read", **more):
    return {"type": "tool_use", "id": call_id, "name": name, "input": {}, **more}


def result(call_id, content, **more):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content, **more}


def random_shape(dice, dialect, turns):
    mark = f"shape{dice.getrandbits(48):012x}"
    running = [turn.starts for turn in turns if isinstance(turn, Shape) and turn.dialect == dialect and turn.starts]
    call_id = dice.choice(running) if running else ""
    choices = _SHAPES[dialect](mark, call_id)
    # Few calls outlive the agent's compactions and changes of provider, so those that do are made the most of.
    weights = {"async call": 2, "late result": 5 if call_id else 0}
    (kind,) = dice.choices(list(choices), [weights.get(kind, 1) for kind in choices])
    ids = {"async call": {"starts": mark}, "late result": {"answers": call_id}}.get(kind, {})
    return Shape(IN_ANOTHER_API, dialect=dialect, items=tuple(choices[kind]), kind=kind, mark=mark, **ids)


def can_be_cut_at(turns, start):
    """An agent that compacts leaves no result without its call."""
    gone = {turn.starts for turn in turns[:start] if isinstance(turn, Shape) and turn.starts}
    return not any(isinstance(turn, Shape) and turn.answers in gone for turn in turns[start:])


def after_change_to(dialect, turns):
    """The branch now holds this API's stand-ins. Once those are folded, a change back does not revive the shapes."""
    return [replace(turn, kind="") if isinstance(turn, Shape) and turn.dialect != dialect else turn for turn in turns]


def check_shapes(record, turns):
    """The newest shape of each lasting kind is in view, and so is any that the model has yet to answer."""
    shapes = [turn for turn in turns if isinstance(turn, Shape) and turn.dialect == record.request.dialect]
    newest = {shape.kind: shape for shape in shapes if shape.kind in _LASTING or shape is turns[-2]}
    for kind, shape in newest.items():
        times = record.body.count(shape.mark.encode())
        is_named = kind == "pdf" and "document left out" in record.text  # beside an image it may not fit
        assert times or is_named, f"The newest {kind} must be in view: {shape.mark}"
        assert times == 1 or kind not in ("task", "unknown block"), f"A {kind} must be in view once: {shape.mark}"
    if "setting" in newest:
        assert record.request.effort == newest["setting"].mark, "A fold must not change the effort."


def _pdf(mark):
    """One page, in base64 that holds the mark as it is."""
    return base64.b64encode(b"%PDF-1.7 <</Type /Page>>").decode() + mark.ljust(20, "A")


def _anthropic(mark, running):
    code = {"type": "server_tool_use", "id": f"srv_{mark}", "name": "code_execution", "input": {}}
    ended = {"type": "code_execution_tool_result", "tool_use_id": code["id"], "content": {"stdout": mark}}
    caller = {"type": "code_execution_20260120", "tool_id": code["id"]}
    found = {"type": "search_result", "source": mark, "title": "A", "content": [{"type": "text", "text": "B"}]}
    loaded = {"type": "tool_reference", "tool_name": "edit"}
    return {
        "unknown block": [said("user", {"type": "hologram", "of": mark})],
        "pdf": [said("user", {"type": "document", "source": {"type": "base64", "data": _pdf(mark)}})],
        "async call": [said("assistant", use(mark)), said("user", result(mark, "started", status="running"))],
        "late result": [said("user", result(running, mark, status="running"))],
        "loaded tool": [said("assistant", use(mark, "ToolSearch")), said("user", result(mark, [loaded]))],
        "search result": [said("assistant", use(mark)), said("user", result(mark, [found]))],
        "running code": [
            said("assistant", code, use(mark, caller=caller)),
            said("user", result(mark, "[1, 2]")),
            said("assistant", ended, use(f"{mark}_next")),
            said("user", result(f"{mark}_next", "done")),
        ],
    }


def _responses(mark, running):
    task = {"type": "agent_message", "author": "/root", "recipient": "/root/errand"}
    return {
        "task": [task | {"content": [{"type": "encrypted_content", "encrypted_content": mark}]}],
        "setting": [{"type": "configuration_update", "reasoning": {"effort": mark}}],
        "unknown block": [{"type": "hologram", "of": mark}],
        "pdf": [said("user", {"type": "input_file", "file_data": _PDF_URL + _pdf(mark)})],
        "async call": [
            {"type": "custom_tool_call", "call_id": mark, "name": "exec", "input": "yield_control()"},
            {"type": "custom_tool_call_output", "call_id": mark, "output": "started"},
        ],
        "late result": [{"type": "custom_tool_call_output", "call_id": running, "output": mark}],
        "loaded tool": [
            {"type": "tool_search_call", "call_id": mark, "arguments": {"query": "deploy"}},
            {"type": "tool_search_output", "call_id": mark, "tools": [{"type": "function", "name": "deploy"}]},
        ],
    }


def _chat(mark, _):
    return {
        "unknown block": [said("user", {"type": "hologram", "of": mark})],
        "pdf": [said("user", {"type": "file", "file": {"file_data": _PDF_URL + _pdf(mark)}})],
    }


def _gemini(mark, _):
    return {
        "server tool": [{"parts": [{"codeExecutionResult": {"output": mark}}]}],
        "pdf": [{"parts": [{"inlineData": {"mimeType": "application/pdf", "data": _pdf(mark)}}]}],
    }


_SHAPES = {
    "anthropic": _anthropic,
    "responses": _responses,
    "chat": _chat,
    "gemini": _gemini,
}
_LASTING = ("task", "setting", "unknown block", "loaded tool")
KINDS = sorted({kind for shapes in _SHAPES.values() for kind in shapes("", "")})
