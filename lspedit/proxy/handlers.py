"""Runs the requests that are not simply relayed, each on a thread of its own. The only module that uses pygls."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import attrs
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import JsonRPCRequestMessage, JsonRPCResponseMessage, default_converter

from lspedit.lsp.codes import REQUEST_CANCELLED, REQUEST_FAILED
from lspedit.lsp.rpc import MALFORMED, Id, RpcError
from lspedit.progress import Progress
from lspedit.proxy.buffers.mirror import Mirror, Moment
from lspedit.proxy.editor import Editor, ProgressBar
from lspedit.proxy.wording import for_person
from lspedit.results import Refusal
from lspedit.version import __version__

# Most of these threads only wait, and those that wait for a hung backend must not use up the rest.
_THREADS = 1000
# One pygls feature takes every job, which keeps them from its built-in ones and their own copies of documents.
_RUN = "lspedit.run"


class Request(NamedTuple):
    method: str
    params: Any
    """Plain JSON: lsprotocol's types would drop the fields that they do not know."""
    moment: Moment
    progress: Progress


Handler = Callable[[Request], Any]


class _Output:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor

    def write(self, data: bytes) -> None:
        self._editor.send(data)

    def close(self) -> None:
        """Stdout is the process's to close."""


class Handlers(LanguageServer):
    def __init__(self, editor: Editor, mirror: Mirror) -> None:
        converter = default_converter()  # type: ignore[no-untyped-call]
        # A result is JSON already, and cattrs would copy all of it.
        converter.register_unstructure_hook(JsonRPCResponseMessage, lambda reply: attrs.asdict(reply, recurse=False))
        super().__init__("lspedit", __version__, converter_factory=lambda: converter, max_workers=_THREADS)
        self._editor = editor
        self._mirror = mirror
        self._running: dict[Id, Progress] = {}
        self.by_method: dict[str, Handler] = {}
        # pygls logs a traceback for each error that a request is answered with.
        logging.getLogger("pygls").addHandler(logging.NullHandler())
        self.protocol.set_writer(_Output(editor), include_headers=False)
        self.thread()(self.feature(_RUN)(lambda job: job()))

    def hand(self, id_: Id, method: str, params: Any, handler: Handler | None = None) -> None:
        """Have a request answered, by default by the handler of its method."""
        bar = ProgressBar(self._editor, f"lspedit {method.rpartition('/')[2]}")
        progress = self._running[id_] = Progress(bar.report)
        request = Request(method, params, self._mirror.moment(), progress)
        job = partial(self._run, id_, handler or self.by_method[method], request, bar)
        self.protocol.handle_message(JsonRPCRequestMessage(id=id_, method=_RUN, jsonrpc="2.0", params=job))

    def cancel(self, id_: Id) -> None:
        if progress := self._running.pop(id_, None):
            progress.cancel()

    def finish(self) -> None:
        """Cancel what is running, and wait for it."""
        for id_ in list(self._running):
            self.cancel(id_)
        self.thread_pool.shutdown()

    def _run(self, id_: Id, handler: Handler, request: Request, bar: ProgressBar) -> Any:
        try:
            return handler(request)
        except RpcError as error:
            raise JsonRpcException(error.message, error.code, error.data) from None
        except Refusal as refusal:
            code = REQUEST_FAILED if id_ in self._running else REQUEST_CANCELLED
            raise JsonRpcException(for_person(refusal.message), code, {"code": refusal.code}) from None
        except MALFORMED as error:
            message = f"{request.method}, or a server's answer to it, is malformed ({error!r})."
            raise JsonRpcException(message, REQUEST_FAILED) from None
        finally:
            self._running.pop(id_, None)
            bar.end()
