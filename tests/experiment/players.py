"""A scripted player that sees only the page, and acts only through the keyboard."""

from benchmarks.server_load import STEP

JUMPS = {1: 5, 2: 4, 3: 5, 4: 6, 5: 2, 6: 2}
NEXT_SCREEN = """() => {
  const root = document.querySelector(".foreplan");
  const round = root?.querySelector(".round");
  if (window.finished) return { screen: "finished" };
  if (!root?.firstChild || root.firstChild.answered || (round && !round.dataset.awaiting)) return null;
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
    def __init__(self, page, name, depth=1, answers=None, move_key="X"):
        self.page, self.name, self.depth = page, name, depth
        quiz = {"key": move_key, "best": "20", "value": "-10", "miss": "neighbour", "stop": "no"}
        self.answers = quiz | (answers or {})
        self.choices, self.rounds, self.screens = [], [], []

    def look(self):
        return self.page.wait_for_function(NEXT_SCREEN).json_value()

    def play(self, until="done", watch=lambda seen: None):
        while (seen := self.look())["screen"] != until:
            self.screens.append(seen["screen"])
            watch(seen)
            self.act(seen)
        return seen

    def act(self, seen):
        if seen["screen"].endswith("round"):
            action = best_action(seen["values"], seen["planet"], min(self.depth, seen["left"]), seen["noise"])
            practice = seen["screen"] == "practice-round"
            self.choices.append((self.name, practice, seen["place"], seen["step"], seen["planet"], action))
            self.rounds.append(seen)
            self.page.keyboard.press(seen["keys"][action].lower())
            return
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
