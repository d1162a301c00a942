"""A stored view, laid out for reading."""

from collections.abc import Iterator

from longthread.core.dialects import DIALECTS
from longthread.core.messages import plain_text
from longthread.jsontext import as_objects, dumps, loads
from longthread.store.views import StoredView


def readable(view: StoredView) -> Iterator[str]:
    dialect, body = DIALECTS[view.dialect], loads(view.json)
    yield f"--- model\n{body.get('model')}\n"
    for name in filter(body.get, dialect.setup_fields):
        if name == "tools":
            text = "\n".join(dumps(tool).decode() for tool in as_objects(body[name]))
        elif name in dialect.prompt_fields:
            text = "\n".join(filter(str.strip, dialect.prompt_texts(body[name])))
        else:
            text = body[name] if isinstance(body[name], str) else dumps(body[name]).decode()
        yield f"--- {name}\n{text}\n"
    for message in map(dialect.read, as_objects(body.get(dialect.key))):
        yield f"--- {message.speaker}\n{plain_text(message)}\n"
