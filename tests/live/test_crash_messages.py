"""No command hides what a crash prints, or takes standard error away from the console."""

from ..conftest import main_after


def test_what_c_prints_during_a_command_is_seen_on_the_console_s_own_stream():
    crash = (
        "import os, rtmask.cli.status as command;"
        " command.run = lambda _: os.write(2, b'last words %d' % sys.stderr.fileno())"
    )
    assert main_after(crash, "status").stderr == "last words 2"
