"""A scripted player that sees only the page, and acts only through the keyboard."""

import os
import re
from pathlib import Path

import httpx2
from experiment.callers import Caller
from playwright.sync_api import Error

import foreplan
from benchmarks.server_load import STEP

JUMPS = {1: 5, 2: 4, 3: 5, 4: 6, 5: 2, 6: 2}
NEXT_SCREEN = """() => {
  const root = document.querySelector(".foreplan");
  const round = root?.querySelector(".round");
  if (!root?.querySelector(".sheet, .round") || root.firstChild.answered) return null;
  if ((round && !round.dataset.awaiting) || root.dataset.screen === "saving") return null;
  const planets = [...root.querySelectorAll(".planet")];
  return {
    screen: root.dataset.screen,
    place: Number(round?.dataset.place),
    step: Number(round?.dataset.awaiting),
    left: Number(root.querySelector(".flights")?.textContent.match(/\\d+/)),
    points: Number(root.querySelector(".score")?.textContent.replace("−", "-").match(/-?\\d+/)),
    planet: Number(root.querySelector(".ship")?.dataset.planet),
    values: planets.map((planet) => Number(planet.dataset.value)),
    storm: planets.findIndex((planet) => "storm" in planet.dataset) + 1,
    noise: root.querySelector(".sky")?.dataset.noise,
    keys: Object.fromEntries(
      [...root.querySelectorAll("[data-action]")].map((key) => [key.dataset.action, key.firstChild.textContent]),
    ),
    text: root.querySelector(".words")?.textContent,
    questions: [...root.querySelectorAll("fieldset")].map((field) => ({
      name: field.elements[0].name,
      options: [...field.querySelectorAll("input")].map((input) => input.value),
    })),
  };
}"""
CHOICE = [name for name in STEP if name not in ("next_state", "reward", "rt")]


def best_action(values, planet, depth, noisy):
    """The first action of the best route, when every flight is taken to arrive."""

    def gain(planet, action, depth):
        target = planet % 6 + 1 if action == "move" else JUMPS[planet] if noisy else (planet + 1) % 6 + 1
        return values[target - 1] + (
            max(gain(target, then, depth - 1) for then in ("move", "jump")) if depth > 1 else 0
        )

    return max(("move", "jump"), key=lambda action: gain(planet, action, depth))


class Player:
    def __init__(self, page, name, depth=1, answers=None, move_key=None):
        """Without a `move_key`, the player learns it from the instructions."""
        self.page, self.name, self.depth = page, name, depth
        quiz = {"key": move_key, "best": "20", "value": "-10", "miss": "neighbour", "stop": "no"}
        self.answers = quiz | (answers or {})
        self.choices, self.rounds, self.screens = [], [], []

    def look(self):
        try:
            return self.page.wait_for_function(NEXT_SCREEN).json_value()
        except Error as error:
            error.add_note(f"{self.name} sees: {self.page.inner_text('body')}")
            raise

    def play(self, until="done", watch=lambda seen: None):
        while (seen := self.look())["screen"] != until:
            self.screens.append(seen["screen"])
            watch(seen)
            self.act(seen)
        return seen

    def reopened(self):
        """The same player, after closing the tab and opening the link again."""
        url, context = self.page.url, self.page.context
        other = context.new_page()  # first, because Firefox closes a profile with its last tab
        self.page.close()
        other.goto(url)
        return Player(other, self.name)

    def act(self, seen):
        if told := re.match(r"Press (.) to move", seen["text"] or ""):
            self.answers["key"] = self.answers["key"] or told[1]
        if seen["screen"].endswith("round"):
            action = best_action(seen["values"], seen["planet"], min(self.depth, seen["left"]), seen["noise"])
            practice = seen["screen"] == "practice-round"
            self.choices.append((self.name, practice, seen["place"], seen["step"], seen["planet"], action))
            self.rounds.append(seen)
            self.page.keyboard.press(seen["keys"][action].lower())
            return
        self.page.bring_to_front()
        for question in seen["questions"]:
            self.page.keyboard.press("Tab")
            self.answer(question["options"], self.answers.get(question["name"]))
        if seen["questions"]:
            self.page.keyboard.press("Tab")
        self.page.evaluate("document.querySelector('.foreplan').firstChild.answered = true")
        self.page.keyboard.press("Enter")

    def answer(self, options, wanted):
        if not options:
            self.page.keyboard.insert_text(wanted or "")
            return
        for key in ["ArrowDown"] * options.index(wanted or options[0]) or ["Space"]:
            self.page.keyboard.press(key)


def arrive(new_page, server, name, stage, clock=False):
    """A player whose page opens at this stage. With `clock`, the test can stop the page's time."""
    caller = Caller(httpx2.Client(base_url=server.url, trust_env=False, timeout=60), name).play(stage)
    page = new_page(server.url, go=False)
    if clock:
        page.clock.install(time=0)
    page.goto(f"{server.url}?participant={name}#resume={caller.token}")
    player = Player(page, name, move_key=caller.view["keys"]["move"])
    player.caller = caller
    player.look()
    return player


def stop_the_clock(page):
    page.clock.pause_at(3600)


def set_hidden(page, hidden):
    """Playwright keeps every page visible, so the browser's signal is imitated."""
    script = """(hidden) => {
      Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
      document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
    }"""
    page.evaluate(script, hidden)


def photograph(page, name):
    """With FOREPLAN_SCREENSHOTS=DIR, a picture of the window is saved there."""
    if folder := os.environ.get("FOREPLAN_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def stored_steps(server, name):
    steps = foreplan.records(server.db).steps
    return steps[steps["participant"] == name]


def stored_answers(server, name, form):
    answers = foreplan.records(server.db).answers
    given = answers[(answers["participant"] == name) & (answers["form"] == form)]
    return given.set_index("question")["answer"].to_dict()
