import contextlib

import pytest
from support.hooked import Hooked

from lspedit.hooks.relay import Relay
from lspedit.service.client import stop_service


@pytest.fixture(params=["in the service", "in a process for each hook"])
def hooked(request, project, monkeypatch):
    """Makes an agent, under a conversation's name."""

    def once(payload):
        with contextlib.closing(Relay(is_lasting=False)) as relay:
            return relay.answer(payload)

    if request.param == "in the service":
        monkeypatch.delenv("LSPEDIT_NO_DAEMON")
    yield lambda conversation="one": Hooked(project, once, conversation)
    stop_service(str(project.root))
