"""The list and the private socket through which lspedit's other processes reach this editor's unsaved buffers."""

import contextlib
import os
import threading

import msgspec

from lspedit.documents import attachment
from lspedit.documents.attachment import ApplyEdits, BufferRequest, GetUnsaved, TakeBack
from lspedit.proxy.buffers.delivery import Delivery
from lspedit.proxy.buffers.mirror import Mirror
from lspedit.settings.folders import private_folder, state_folder
from lspedit.system.errors import patiently
from lspedit.system.locks import open_privately
from lspedit.system.sockets import Channel, Listener, is_listening
from lspedit.text.document import Document

_decode = msgspec.msgpack.Decoder(BufferRequest).decode


class Endpoint:
    def __init__(self, mirror: Mirror, delivery: Delivery) -> None:
        self._mirror = mirror
        self._delivery = delivery
        folder = private_folder(attachment.editors_folder(state_folder()))
        _remove_dead_editors(folder)
        self._stem = os.path.join(folder, os.urandom(6).hex())
        self._listener = Listener(self._stem + attachment.SOCKET)
        threading.Thread(target=self._accept, daemon=True).start()

    def publish(self, paths: set[str]) -> None:
        """List the files that may be unsaved. The list is of no use after a crash, so it is not synced."""
        draft = self._stem + ".new"
        with open(draft, "wb", opener=open_privately) as listed:
            listed.write(b"\0".join(map(os.fsencode, paths)))
        patiently(os.replace, draft, self._stem + attachment.LIST)

    def close(self) -> None:
        attachment.detach(self._stem)

    def _accept(self) -> None:
        while channel := self._listener.accept():
            threading.Thread(target=self._serve, args=(channel,), daemon=True).start()

    def _serve(self, channel: Channel) -> None:
        with channel, contextlib.suppress(OSError, msgspec.DecodeError):
            match request := _decode(channel.receive()):
                case GetUnsaved():
                    answer: object = self._mirror.held(os.fsdecode(request.path))
                case ApplyEdits():
                    answer = self._delivery.apply(request)
                case TakeBack():
                    answer = self._delivery.take_back(request.uri, Document(request.before), request.edits)
                case _:
                    answer = self._delivery.save(request.uri)
            channel.send(msgspec.msgpack.encode(answer))


def _remove_dead_editors(folder: str) -> None:
    for name in os.listdir(folder):
        stem, suffix = os.path.splitext(path := os.path.join(folder, name))
        with contextlib.suppress(OSError):
            if suffix == attachment.SOCKET and not is_listening(path):
                attachment.detach(stem)
