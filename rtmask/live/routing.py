"""The decisions: which device each end is on, when to wait for one, and when to give up.

Nothing here talks to a sound system. It is shown a `Scene`, and answers with a `Route`.
"""

import logging
from dataclasses import dataclass, replace

from ..errors import DeviceError
from .device import NOUNS, Device, Scene
from .naming import Wanted, candidates, match

_log = logging.getLogger("rtmask")

GRACE_SECONDS = 1.8
"""How long a run with no virtual device waits for a server, or for any microphone at all."""


@dataclass(frozen=True)
class Wishes:
    device: Wanted = None
    output_device: Wanted = None
    virtual_mic: bool = False
    virtual_speaker: bool = False
    cancel_echo: bool = False
    unattended: bool = False

    def __post_init__(self) -> None:
        if (self.cancel_echo or self.unattended) and not self.virtual_mic:
            feature = "cancelling echo" if self.cancel_echo else "running unattended"
            raise ValueError(f"{feature} needs the virtual microphone; add --virtual-mic")
        if self.device is not None and not self.has_microphone:
            raise ValueError("the virtual speaker alone uses no microphone; add --virtual-mic")

    @property
    def is_virtual(self) -> bool:
        return self.virtual_mic or self.virtual_speaker

    @property
    def has_microphone(self) -> bool:
        return self.virtual_mic or not self.virtual_speaker

    @property
    def plays_far_side(self) -> bool:
        """Whether the output is for the other side of a call, and so never for the microphone."""
        return self.virtual_speaker or self.cancel_echo

    @property
    def has_output(self) -> bool:
        return not self.virtual_mic or self.plays_far_side or self.output_device is not None


@dataclass(frozen=True)
class Route:
    """None is an end that is silent."""

    microphone: Device | None = None
    headphones: Device | None = None  # where the microphone is heard
    speakers: Device | None = None  # where the other side of a call is


class Choice:
    """One end's device: the one that was named, or else the default."""

    def __init__(self, kind: str, wanted: Wanted, wishes: Wishes) -> None:
        self.kind, self.wanted, self._wishes = kind, wanted, wishes
        self.fixed: Device | None = None
        self.is_resolved = False
        self._former_defaults: list[tuple[str, str]] = []
        self._last_default: Device | None = None

    def pick(self, scene: Scene) -> Device | None:
        if not self.is_resolved:
            try:
                self.resolve(scene)
            except DeviceError:
                if not self._wishes.unattended:
                    raise
                return None
        return self._find_fixed(scene) if self.fixed else self._follow(scene)

    def resolve(self, scene: Scene) -> None:
        if self._wishes.unattended and "monitor" not in str(self.wanted).lower():
            # A headset's monitor has its name too, and may be there while its microphone is not.
            scene = replace(
                scene, devices=tuple(each for each in scene.devices if not each.is_monitor)
            )
        fixed = match(scene, self.kind, self.wanted)
        if fixed and not self._may_use(fixed):
            raise DeviceError(f"{fixed.name!r} is rtmask's own; choose a real {NOUNS[self.kind]}")
        self.fixed, self.is_resolved = fixed, True

    def _may_use(self, device: Device) -> bool:
        return not (device.is_ours and self._wishes.is_virtual)

    def _find_fixed(self, scene: Scene) -> Device | None:
        assert self.fixed
        same = [device for device in scene.of(self.kind) if device.identity == self.fixed.identity]
        # Two cards of one make have one name.
        return min(same, key=lambda device: device != self.fixed, default=None)

    def _follow(self, scene: Scene) -> Device | None:
        """The default. If that is rtmask's own or a stopgap, the latest one that was not."""
        devices = candidates(scene, self.kind)
        present = {device.identity: device for device in devices}
        real = [device for device in devices if not device.is_monitor]
        default = next((device for device in devices if device.is_default), None)
        # A server falls back on a monitor, which would send all that is played into the call.
        if self._last_default is None:
            is_meant = not self._former_defaults and (bool(real) or not self._wishes.unattended)
        else:
            is_meant = (
                bool(real)
                and self._last_default.identity in present
                and self._last_default != default
            )
        if default and (is_meant or not default.is_monitor):
            self._prefer(default)
        self._last_default = default or self._last_default
        if not any(each in present for each in self._former_defaults) and real:
            self._prefer(max(real, key=lambda device: device.priority))
        return next((present[each] for each in self._former_defaults if each in present), None)

    def _prefer(self, device: Device) -> None:
        others = [each for each in self._former_defaults if each != device.identity]
        self._former_defaults = [device.identity, *others]


class HeadphonesChoice(Choice):
    """Where the microphone plays. A new default is not a choice: servers fall back on speakers."""

    _was_worn = False

    def pick(self, scene: Scene) -> Device | None:
        device = super().pick(scene)
        default = self._follow(scene)
        if self.wanted is None and default and default.is_default and default.is_worn:
            device = default
        if device is None or (self._was_worn and not device.is_worn):
            return None
        self.fixed, self._was_worn = device, device.is_worn
        return device


class Routing:
    def __init__(self, wishes: Wishes) -> None:
        self._wishes = wishes
        self.microphone = Choice("input", wishes.device, wishes)
        kind = Choice if wishes.plays_far_side else HeadphonesChoice
        self.output = kind("output", wishes.output_device, wishes)
        self._announced: dict[str, Device | None] = {}
        self._lost: dict[str, Device] = {}
        self._server_is_lost = False
        self._hopeless_for: float | None = None

    @property
    def is_waiting(self) -> bool:
        return self.is_giving_up or None in self._announced.values()

    @property
    def is_giving_up(self) -> bool:
        return self._hopeless_for is not None

    def decide(self, scene: Scene | None, elapsed: float = 0.0) -> Route:
        """`scene` is None while the server is away. `elapsed` is in seconds, since last time."""
        wishes = self._wishes
        if scene is None:
            if not wishes.is_virtual:
                return self._bear(elapsed, "the sound server has gone; start it, and then rtmask")
            self._note_server(is_lost=True)
            return Route()
        self._note_server(is_lost=False)
        microphone = self.microphone.pick(scene) if wishes.has_microphone else None
        output = self.output.pick(scene) if wishes.has_output else None
        for choice, device in self._ends(microphone, output):
            is_first = choice.kind not in self._announced
            if device is None and is_first and not wishes.unattended:
                raise DeviceError(
                    f"there is no {choice.kind} device; plug one in, or start the sound server"
                )
        if not (microphone or wishes.is_virtual or self.microphone.fixed):
            return self._bear(
                elapsed, "the microphone has gone, and there is no other; plug one in"
            )
        self._hopeless_for = None
        for choice, device in self._ends(microphone, output):
            self._announce(choice, device)
        return Route(microphone, *((None, output) if wishes.plays_far_side else (output, None)))

    def choose_microphone(self, wanted: Wanted, scene: Scene) -> Choice:
        """A choice to put in `microphone`'s place. A name that matches nothing is an error."""
        if not self._wishes.has_microphone:
            raise ValueError("the virtual speaker alone uses no microphone")
        choice = Choice("input", wanted, self._wishes)
        choice.resolve(scene)
        return choice

    def _ends(
        self, microphone: Device | None, output: Device | None
    ) -> list[tuple[Choice, Device | None]]:
        ends = [(self.microphone, microphone)] * self._wishes.has_microphone
        return ends + [(self.output, output)] * self._wishes.has_output

    def _bear(self, elapsed: float, problem: str) -> Route:
        self._hopeless_for = 0.0 if self._hopeless_for is None else self._hopeless_for + elapsed
        if self._hopeless_for >= GRACE_SECONDS:
            raise DeviceError(problem)
        return Route()

    def _note_server(self, *, is_lost: bool) -> None:
        if is_lost != self._server_is_lost:
            _log.warning("waiting for the sound server" if is_lost else "the sound server is back")
        self._server_is_lost = is_lost

    def _announce(self, choice: Choice, device: Device | None) -> None:
        kind, noun = choice.kind, NOUNS[choice.kind]
        is_first, before = kind not in self._announced, self._announced.get(kind)
        self._announced[kind] = device
        if device is None and before:
            self._lost[kind] = before
            awaited = "it is" if choice.fixed else "one is"
            _log.warning("the %s %r has gone; silence until %s back", noun, before.name, awaited)
        elif device is None and is_first:
            _log.warning("waiting for the %s %r", noun, choice.wanted or "default")
        elif device and not is_first and (before is None or before.identity != device.identity):
            lost = self._lost.pop(kind, None)
            is_back = lost and lost.identity == device.identity
            _log.warning("the %s %r is back" if is_back else "the %s is now %r", noun, device.name)
