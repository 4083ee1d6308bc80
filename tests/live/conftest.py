import pytest

from benchmarks import servers

from ..conftest import need


def _desktop(kind):
    need(*servers.DESKTOPS[kind], linux_only=True)
    with servers.desktop(kind) as server:
        yield server


@pytest.fixture(params=servers.DESKTOPS)
def desktop(request, here):
    """PulseAudio, and then PipeWire."""
    yield from _desktop(request.param)


@pytest.fixture
def pulse(here):
    """For what is the same on any server."""
    yield from _desktop("pulseaudio")


@pytest.fixture
def jack(here):
    need("jackd", "jack_lsp", linux_only=True)
    with servers.jack(period=1024) as server:
        yield server
