import pytest

from lspedit.service.client import stop_service


@pytest.fixture
def shared(project, monkeypatch):
    monkeypatch.delenv("LSPEDIT_NO_DAEMON")
    yield project
    stop_service(str(project.root))
