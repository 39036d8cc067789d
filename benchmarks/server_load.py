"""Many scripted participants at once, with the server killed and restarted midway.

    python benchmarks/server_load.py

Prints a Markdown table, and exits with status 1 if an acknowledged response is lost, doubled or changed.
"""

import argparse
import json
import os
import platform
import random
import secrets
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

import foreplan
from foreplan.data import write_table
from foreplan.experiment.forms import quiz_solution

HOST = "127.0.0.1"
STEP = ["participant", "practice", "block", "step", "state", "action", "next_state", "reward", "rt"]
LOST_REPLIES = 0.02
PATIENCE = 60


class Server:
    """`foreplan serve` as a child process, on a free loopback port that it keeps over restarts."""

    def __init__(self, db: Path, *options: object) -> None:
        self.db, self.port = db, 0
        self.start(*options)

    def start(self, *options: object) -> None:
        command = [sys.executable, "-c", "from foreplan.cli import main; main()", "serve", "--db", self.db]
        self.process = subprocess.Popen(
            list(map(str, [*command, "--port", self.port, *options])), stdout=subprocess.PIPE, text=True
        )
        assert self.process.stdout is not None
        with self.process.stdout as lines:
            link = next((line.split()[1] for line in lines if line.startswith("Link:")), None)
        if link is None:
            raise RuntimeError(f"The server ended with status {self.process.wait()}.")
        self.url, self.port = link.partition("?")[0], urlsplit(link).port or 0

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *error: object) -> None:
        self.kill()


def any_response(view: dict[str, Any], rng: random.Random) -> dict[str, Any]:
    """A valid response to the view: a random one, except for consent and the comprehension check."""
    if view["stage"] == "step":
        return {"action": rng.choice(["move", "jump"]), "rt": rng.uniform(0.2, 9)}
    if view["stage"] == "quiz":
        return {"answers": quiz_solution(view["keys"]["move"])}
    if view["stage"] == "consent":
        return {"answers": {"consent": "yes"}, "version": view["version"]}
    questions = view.get("form", {}).get("questions", [])
    options = {question["name"]: question.get("options", [{"value": "none"}]) for question in questions}
    return {"answers": {name: rng.choice(offered)["value"] for name, offered in options.items()}}


class Participant:
    """Plays a session as the page would, and remembers what the server acknowledged."""

    def __init__(self, number: int, port: int, pause: float) -> None:
        self.caller = {"participant": f"p{number:04}", "token": secrets.token_hex(32)}
        self.rng, self.pause = random.Random(number), pause
        self.connection = HTTPConnection(HOST, port, timeout=PATIENCE)
        self.steps: list[tuple[Any, ...]] = []
        self.latencies: list[float] = []
        self.responses = self.retries = self.repeats = self.changed = 0

    def play(self) -> None:
        time.sleep(self.rng.uniform(0, self.pause))
        view = self._post("join", {})["view"]
        while view["stage"] != "done":
            time.sleep(self.rng.uniform(0.5, 1.5) * self.pause)
            response = {"number": view["number"], **any_response(view, self.rng)}
            reply = self._post("respond", response)
            if self.rng.random() < LOST_REPLIES:
                self.repeats += 1
                self.changed += self._post("respond", response) != reply
            if view["stage"] == "step":
                where = (self.caller["participant"], view["practice"], view["place"], view["step"], view["planet"])
                result = reply["result"]
                self.steps.append((*where, response["action"], result["next_state"], result["reward"], response["rt"]))
            self.responses += 1
            view = reply["view"]
        self.connection.close()

    def _post(self, route: str, content: dict[str, Any]) -> dict[str, Any]:
        body, deadline = json.dumps(self.caller | content).encode(), time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            started = time.perf_counter()
            try:
                self.connection.request("POST", f"/api/{route}", body, {"Content-Type": "application/json"})
                reply = self.connection.getresponse()
                answer = json.load(reply)
            except (OSError, HTTPException):
                self.connection.close()
            else:
                if reply.status == HTTPStatus.OK:
                    self.latencies.append(time.perf_counter() - started)
                    return answer
                if reply.status != HTTPStatus.TOO_MANY_REQUESTS:
                    raise RuntimeError(f"{self.caller['participant']}: {reply.status} {answer}")
            self.retries += 1
            time.sleep(self.rng.uniform(0.5, 1.5) * max(self.pause, 0.1))
        raise TimeoutError(f"{self.caller['participant']} got no answer for {PATIENCE} s.")


def run(folder: Path, participants: int, blocks: int, pause: float) -> dict[str, float]:
    """Play the study, and compare the database with what was acknowledged."""
    db, design = folder / "study.db", foreplan.built_in_design("uncertain-planet").head(blocks)
    write_table(design, folder / "design.csv")
    with (
        Server(db, "--design", folder / "design.csv", "--practice", 1) as server,
        ThreadPoolExecutor(participants) as pool,
    ):
        people = [Participant(number, server.port, pause) for number in range(participants)]
        sessions = [pool.submit(person.play) for person in people]
        halfway = participants * design["steps"].sum() / 2
        while sum(len(person.steps) for person in people) < halfway and not all(session.done() for session in sessions):
            time.sleep(0.01)
        server.kill()
        playing = sum(not session.done() for session in sessions)
        server.start()
        for session in sessions:
            session.result()
        server.kill()  # the comparison must not rest on an orderly shutdown
    return {"Playing when the server was killed": playing, **_compare(db, people)}


def _compare(db: Path, people: Sequence[Participant]) -> dict[str, float]:
    stored = foreplan.records(db)
    kept = Counter(stored.steps[STEP].itertuples(index=False, name=None))
    acknowledged = Counter(step for person in people for step in person.steps)
    screens = sum(person.responses for person in people) - acknowledged.total()
    milliseconds = 1000 * np.concatenate([person.latencies for person in people])
    return {
        "Finished": stored.participants["finished_at"].notna().sum(),
        "Steps acknowledged": acknowledged.total(),
        "Requests that had to be retried": sum(person.retries for person in people),
        "Responses sent twice on purpose": sum(person.repeats for person in people),
        "Lost or changed steps": (acknowledged - kept).total(),
        "Doubled steps": (kept - acknowledged).total(),
        "Other responses lost or doubled": abs(len(stored.screens) - screens),
        "Outcomes drawn again": sum(person.changed for person in people),
        **{f"Latency, {rank}th percentile (ms)": np.percentile(milliseconds, rank) for rank in (50, 95, 99)},
    }


FAULTS = ("Lost or changed steps", "Doubled steps", "Other responses lost or doubled", "Outcomes drawn again")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--participants", type=int, default=200)
    parser.add_argument("--blocks", type=int, default=12)
    parser.add_argument("--pause", type=float, default=1.0, help="mean seconds between a participant's responses")
    parser.add_argument("--folder", help="where the database goes for the run; the disk's speed matters")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        figures = run(Path(folder), options.participants, options.blocks, options.pause)
    print(
        f"{options.participants} participants, a response every {options.pause:g} s each; server and participants "
        f"share {os.cpu_count()} cores ({platform.machine()}, Python {platform.python_version()}).\n"
    )
    print("| measure | value |\n|---|---:|")
    for name, value in figures.items():
        print(f"| {name} | {value:,.{1 if name.startswith('Latency') else 0}f} |")
    sys.exit(int(any(figures[name] for name in FAULTS)))


if __name__ == "__main__":
    main()
