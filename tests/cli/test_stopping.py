"""Ctrl+C and a full disk: earlier results survive, and the message says what to do."""

import os
import subprocess
import sys

import pytest

from foreplan import folders

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

SCRIPT = """
import os, resource, signal, sys, threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from foreplan import cli, folders

def press():
    os.kill(os.getpid(), signal.SIGINT)
    threading.Event().wait(60)

@cli.app.command()
def work():
    with folders.staged(Path("out"), (), True) as scratch:
        (scratch / "a").write_text("new")
        {}

sys.argv[1:] = ["work"]
cli.main()
"""


@pytest.fixture
def out(tmp_path):
    with folders.staged(tmp_path / "out", (), False) as scratch:
        (scratch / "a").write_text("old")
    return tmp_path / "out"


def run(out, work):
    script = SCRIPT.format(work.replace("\n", "\n        "))
    done = subprocess.run([sys.executable, "-c", script], cwd=out.parent, capture_output=True, text=True, timeout=50)
    assert (out / "a").read_text() == "old"
    [message] = done.stderr.strip().splitlines()
    assert "run the same command again" in message
    return done.returncode, message


@pytest.mark.parametrize("work", ["press()", "try: press()\nexcept KeyboardInterrupt: raise ImportError"])
def test_an_interruption_tidies_up(out, work):
    status, message = run(out, work)
    assert (status, message[:12], sorted(os.listdir(out))) == (130, "Interrupted.", [".foreplan.json", "a"])


def test_an_interruption_does_not_wait_for_other_threads(out):
    assert run(out, "with ThreadPoolExecutor(1) as pool:\n  pool.submit(threading.Event().wait)\n  press()")[0] == 130


def test_a_full_disk_is_named(out):
    status, message = run(
        out, "resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))\n(scratch / 'b').write_text('x' * 99)"
    )
    assert (status, sorted(os.listdir(out))) == (2, [".foreplan.json", "a"])
    assert message.startswith("Error: no room to write out (File too large). Free some space")
