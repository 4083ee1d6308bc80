"""The virtual microphone and the virtual speaker, as modules of the server."""

from ...errors import DeviceError
from .client import OUR_PREFIX, Client
from .libpulse import ServerError

MICROPHONE = OUR_PREFIX
STAND_IN = f"{OUR_PREFIX}_stand_in"
FEED = f"{OUR_PREFIX}_feed"
SPEAKERS = OUR_PREFIX, f"{OUR_PREFIX}_speaker"
"""The speaker has the second name beside the microphone: no sink may share a source's name."""

MONO = "channels=1", "channel_map=mono"


def modules_making(client: Client, noun: str, *names: str) -> list[int]:
    """The modules that make a source or a sink of one of these names."""
    wanted = {f"{noun}_name={name}" for name in names}
    return [index for index, arguments in client.modules().items() if wanted & set(arguments)]


def remove(client: Client, noun: str, *names: str) -> None:
    for module in modules_making(client, noun, *names):
        client.unload(module)


def provide_microphone(client: Client) -> None:
    """A sink to play into, and a microphone that carries what is played. Either may be there."""
    if not modules_making(client, "sink", FEED):
        remove(client, "source", MICROPHONE)  # without its sink, it carries some other source
        _add_sink(client, FEED, FEED)
    if not modules_making(client, "source", MICROPHONE):
        remove(client, "sink", MICROPHONE)
        add_source(client, MICROPHONE, f"device.description={OUR_PREFIX}")


def add_source(client: Client, name: str, properties: str) -> int:
    """A microphone that carries what is played into the feed. Gives its module."""
    named = f"source_name={name}", f"source_properties={properties}"
    # PipeWire's would be stereo, and 3 dB louder when mixed down again.
    module = client.load("module-remap-source", f"master={FEED}.monitor", *named, *MONO)
    client.wait_for("input", name)
    return module


def provide_speaker(client: Client) -> None:
    if not modules_making(client, "sink", *SPEAKERS):
        _add_sink(client, SPEAKERS[bool(modules_making(client, "source", MICROPHONE))], OUR_PREFIX)


def has_listener(client: Client) -> bool:
    return any(
        stream.device in (MICROPHONE, STAND_IN)
        or (stream.device == f"{FEED}.monitor" and not stream.module)
        for stream in client.streams("input")
    )


def has_player(client: Client) -> bool:
    return any(stream.device in SPEAKERS for stream in client.streams("output"))


def remove_unused_microphone(client: Client) -> bool:
    """False if it is in use. The server would then move its listeners to a raw microphone."""
    if has_listener(client):
        return False
    remove(client, "source", MICROPHONE, STAND_IN)
    remove(client, "sink", FEED)
    return True


def _add_sink(client: Client, name: str, description: str) -> None:
    named = f"sink_name={name}", f"sink_properties=device.description={description}"
    arguments = "module-null-sink", *named, "format=float32le", "rate=48000", *MONO
    try:
        # Without this PulseAudio's starts up to two seconds late. Other servers may refuse it.
        client.load(*arguments, "norewinds=1")
    except ServerError:
        raise
    except DeviceError:
        client.load(*arguments)
    client.wait_for("output", name)
