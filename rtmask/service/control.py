"""How `rtmask set` and `rtmask status` reach every rtmask that the same user is running.

Each has a socket in the user's private folder, or on Windows a named pipe, which only its owner may
write to. A request and its answer are JSON, never pickles.
"""

import contextlib
import json
import secrets
import sys
import threading
from collections.abc import Callable, Iterator
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import Any

from ..errors import RtmaskError
from ..live.operating_system import private_folder

Message = dict[str, Any]

_MOST_BYTES = 65536
_PATIENCE_SECONDS = 5


def _address(entry: Path) -> str:
    """An entry is an empty file, which is there only once its address is listened at."""
    if sys.platform == "win32":
        return rf"\\.\pipe\rtmask-{entry.stem}"
    return str(entry.with_suffix(".socket"))


def _connections() -> Iterator[Any]:
    """One to each rtmask. What a killed one left is removed."""
    for entry in sorted(private_folder().glob("*.running")):
        try:
            connection = Client(_address(entry))
        except (ConnectionRefusedError, FileNotFoundError):
            for leftover in (entry, entry.with_suffix(".socket")):
                leftover.unlink(missing_ok=True)
        else:
            with connection:
                yield connection


def remove_leftovers() -> None:
    for _ in _connections():
        pass


def ask(request: Message, seconds: float = _PATIENCE_SECONDS) -> list[Message]:
    """Every running rtmask's answer. A refusal is raised, once all have been asked."""
    answers = []
    for connection in _connections():
        with contextlib.suppress(EOFError, ConnectionError):  # it has just stopped
            connection.send_bytes(json.dumps(request).encode())
            if connection.poll(seconds):
                answers.append(json.loads(connection.recv_bytes(_MOST_BYTES)))
            else:
                answers.append({"error": "the running rtmask does not answer; is it suspended?"})
    if not answers:
        raise RtmaskError("no rtmask is running; start one with `rtmask run`")
    for answer in answers:
        if "error" in answer:
            raise RtmaskError(answer["error"])
    return answers


@contextlib.contextmanager
def serving(answer: Callable[[Message], Message]) -> Iterator[None]:
    """Answer requests during the block, each on a thread, so that a slow one holds up no other."""
    remove_leftovers()
    entry, is_open = private_folder() / f"{secrets.token_hex(6)}.running", True

    def accept(listener: Listener) -> None:
        while is_open:
            with contextlib.suppress(OSError):
                connection = listener.accept()
                threading.Thread(target=_reply, args=(connection, answer), daemon=True).start()

    with Listener(_address(entry), backlog=16) as listener:
        acceptor = threading.Thread(target=accept, args=(listener,), daemon=True)
        acceptor.start()
        try:
            entry.touch()
            yield
        finally:
            entry.unlink(missing_ok=True)
            is_open = False
            with contextlib.suppress(OSError):
                Client(_address(entry)).close()  # nothing else ends an `accept`
                acceptor.join(_PATIENCE_SECONDS)


def _reply(connection: Any, answer: Callable[[Message], Message]) -> None:
    with connection, contextlib.suppress(EOFError, OSError):
        if connection.poll(_PATIENCE_SECONDS):
            request = connection.recv_bytes(_MOST_BYTES)
            try:
                result = answer(json.loads(request))
            except (RtmaskError, ValueError, TypeError, OSError) as error:
                result = {"error": str(error)}
            connection.send_bytes(json.dumps(result).encode())
