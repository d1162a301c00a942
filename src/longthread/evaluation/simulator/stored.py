"""What a provider remembers between requests, so that a client can refer to it and not send it."""

from longthread.evaluation.simulator.request import Json, Refusal


class Stored:
    def __init__(self) -> None:
        self._items: dict[str, Json] = {}
        self._threads: dict[str, Json] = {}

    def recall(self, body: Json) -> Json:
        """The request with all that it refers to filled in."""
        # anthropic SDK, `BetaThreadContinueParams`: only the new turn's messages are sent.
        if previous := (body.get("thread") or {}).get("previous_message_id"):
            if previous not in self._threads:
                raise Refusal(f"No thread ends with {previous}.", 404, "thread_not_found")
            earlier = self._threads[previous]
            return earlier | body | {"messages": earlier["messages"] + body["messages"]}
        if isinstance(body.get("input"), list):
            return body | {"input": list(map(self._item, body["input"]))}
        return body

    def keep(self, body: Json, answer: Json) -> None:
        if body.get("thread"):
            reply = {"role": "assistant", "content": answer["content"]}
            self._threads[answer["id"]] = body | {"messages": [*body["messages"], reply]}
        if body.get("store") is not False:
            self._items |= {item["id"]: item for item in answer.get("output", [])}

    def _item(self, item: Json) -> Json:
        """openai SDK, `ItemReference`: an id stands for a stored item, and the type is optional."""
        if item.get("type") != "item_reference" and set(item) != {"id"}:
            return item
        if item["id"] not in self._items:
            raise Refusal(f"Item with id '{item['id']}' not found.", 404)
        return self._items[item["id"]]
