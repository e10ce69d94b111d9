"""A model that a test plays, turn by turn, in the four wire formats that the clients speak."""

import itertools
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_IDS = itertools.count(1)


class Call(NamedTuple):
    """A turn that calls a tool. Any other turn is a string, which the model says."""

    name: str
    arguments: dict | str
    namespace: str | None = None


def _anthropic(turn, number):
    if isinstance(turn, Call):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": turn.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": turn}
    usage = {"input_tokens": 1, "output_tokens": 1}
    yield {"type": "message_start", "message": {"id": f"m{number}", "role": "assistant", "content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if isinstance(turn, Call) else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(turn, number):
    match turn:
        case Call("tool_search", arguments):
            item = {"type": "tool_search_call", "execution": "client", "arguments": arguments}
        case Call(name, str(text)):
            item = {"type": "custom_tool_call", "name": name, "input": text}
        case Call(name, arguments, namespace):
            item = {"type": "function_call", "name": name, "namespace": namespace, "arguments": json.dumps(arguments)}
        case _:
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": turn}]}
    yield {"type": "response.output_item.done", "item": item | {"call_id": f"call_{number}"}}
    yield {"type": "response.completed", "response": {"id": f"r{number}"}}


def _chat(turn, number):
    if isinstance(turn, Call):
        function = {"name": turn.name, "arguments": json.dumps(turn.arguments)}
        delta = {"tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}]}
    else:
        delta = {"content": turn}
    reason = "tool_calls" if isinstance(turn, Call) else "stop"
    choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
    yield {"id": f"c{number}", "object": "chat.completion.chunk", "created": 0, "model": "test", "choices": [choice]}


def _gemini(turn, number):
    part = {"functionCall": {"name": turn.name, "args": turn.arguments}} if isinstance(turn, Call) else {"text": turn}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


_FORMATS = {"messages": _anthropic, "responses": _responses, "completions": _chat, "streamGenerateContent": _gemini}


def strings_in(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)


def news_in(request):
    """All the text that the client has added since the model's last turn: a tool's result, and what hooks said."""
    history = request.get("messages") or request.get("input") or request["contents"]
    added = itertools.takewhile(
        lambda item: item.get("role") not in ("assistant", "model") and not item.get("type", "").endswith("_call"),
        reversed(history),
    )
    return "\n".join(strings_in(list(added)[::-1]))


class Model(ThreadingHTTPServer):
    """Puts each request in `requests`, and answers it with the next item of `turns`."""

    def __init__(self, listener):
        super().__init__(None, _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.requests, self.turns = queue.Queue(), queue.Queue()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.socket.close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        endpoint = self.path.split("?")[0].replace(":", "/").rpartition("/")[2]
        if endpoint not in _FORMATS:
            self.send_error(404)
            return
        # Clients also ask for titles and summaries, and offer no tools then.
        turn = "fine"
        if any("tools" in item for item in (request, *request.get("input", ()))):
            self.server.requests.put(request)
            turn = self.server.turns.get()
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in _FORMATS[endpoint](turn, next(_IDS)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
