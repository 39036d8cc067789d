"""Consent, the comprehension check and the questionnaires: questions that the page shows and the server checks."""

from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import Any

from foreplan.data.questionnaires.debriefing import FACTS
from foreplan.data.questionnaires.holt_laury import CHOICES
from foreplan.experiment.protocol import Row
from foreplan.experiment.texts import Texts, phrase
from foreplan.tasks import ring

TEXT_LENGTH = 2000
QUIZ_ATTEMPTS = 3
DECLINED = {"consent": "no"}


def make_form(name: str, texts: Texts, keys: Sequence[str]) -> Row:
    """A title, a text and questions. A question has `options`, or else takes text of up to `length` characters."""
    prefix = f"{name}."
    section = {entry.removeprefix(prefix): text for entry, text in texts.items() if entry.startswith(prefix)}
    questions = _QUESTIONS[name](section | {"direction": texts["direction"]}, {key: key for key in sorted(keys)})
    return {"name": name, "title": section["title"], "text": section["text"], "questions": questions}


def consent_form(texts: Texts) -> Row | None:
    """None unless the lab has written one."""
    return make_form("consent", texts, ()) if texts["consent.text"].strip() else None


def misfit(form: Row, answers: Mapping[str, str]) -> bool:
    """Whether the answers are anything but one allowed answer to each question."""
    questions = {question["name"]: question for question in form["questions"]}
    return answers.keys() != questions.keys() or not all(
        any(option["value"] == answers[name] for option in question["options"])
        if "options" in question
        else len(answers[name]) <= question["length"]
        for name, question in questions.items()
    )


def quiz_solution(move_key: str) -> dict[str, str]:
    return {"key": move_key, "best": "20", "value": "-10", "miss": "neighbour", "stop": "no"}


def play_lottery(answers: Mapping[str, str], texts: Texts, rng: Random) -> Row:
    """Draw one of the choices, and throw the die: in row n, the numbers up to n win the higher prize."""
    row, die = rng.randint(1, CHOICES), rng.randint(1, CHOICES)
    choice = answers[f"holt_laury_{row}"]
    prize = texts[f"lottery.{choice.lower()}_{'high' if die <= row else 'low'}"]
    return {"row": row, "choice": choice, "die": die, "prize": prize}


def _choice(name: str, text: str, labels: Mapping[Any, str], **more: object) -> Row:
    options = [{"value": str(value), "label": label} for value, label in labels.items()]
    return {"name": name, "text": text, "options": options, **more}


def _written(names: Iterable[str], texts: Texts) -> list[Row]:
    return [{"name": name, "text": texts[name], "length": TEXT_LENGTH} for name in names]


def _points() -> dict[int, str]:
    return {value: f"{value:+}".replace("-", "−").replace("+0", "0") for value in ring.VALUES}


def _consent(texts: Texts, keys: Mapping[str, str]) -> list[Row]:
    return [_choice("consent", texts["question"], {"yes": texts["agree"], "no": texts["decline"]})]


def _quiz(texts: Texts, keys: Mapping[str, str]) -> list[Row]:
    pictured = [{"value": str(value), "planet": value} for value in (-20, 10, 20, 0)]
    return [
        _choice("key", texts["key"], keys),
        {"name": "best", "text": texts["best"], "options": pictured},
        _choice("value", texts["value"], _points(), planet=-10),
        _choice(
            "miss", texts["miss"], {answer: texts[f"miss_{answer}"] for answer in ("anywhere", "neighbour", "nowhere")}
        ),
        _choice("stop", texts["stop"], {answer: texts[f"stop_{answer}"] for answer in ("yes", "no")}),
    ]


def _debriefing(texts: Texts, keys: Mapping[str, str]) -> list[Row]:
    planets = list(FACTS["values"].items())
    shuffled = [planets[index] for index in (3, 0, 2, 4, 1)]  # in order, the answers would form a diagonal
    chances = {percent: phrase(texts, "percent", percent=percent) for percent in range(10, 100, 10)}
    depths = {answer: texts.get(f"steps_{answer}") or texts[answer] for answer in ("1", "2", "3", "varied", "unsure")}
    stances = {"risk-taking": texts["risky"]} | {answer: texts[answer] for answer in ("cautious", "neither", "unsure")}
    return [
        *(_choice(name, texts[name], keys) for name in ("move_key", "jump_key")),
        *(_choice(name, texts["planet_value"], _points(), planet=value) for name, value in shuffled),
        _choice("prob_target_miss", texts["prob_target_miss"], chances),
        _choice("steps_planned", texts["steps_planned"], depths),
        *_written(("strategy", "miss_in_plans", "strategy_change"), texts),
        _choice("risk_taking", texts["risk_taking"], stances),
        *_written(("feedback",), texts),
    ]


def _lottery(texts: Texts, keys: Mapping[str, str]) -> list[Row]:
    def label(name: str, row: int) -> str:
        parts = {part: texts[f"{name.lower()}_{part}"] for part in ("name", "high", "low")}
        chance = 100 * row // CHOICES
        entry = "option" if row < CHOICES else "certain"
        return phrase(texts, entry, high_chance=chance, low_chance=100 - chance, **parts)

    return [
        _choice(f"holt_laury_{row}", phrase(texts, "row", row=row), {name: label(name, row) for name in "AB"})
        for row in range(1, CHOICES + 1)
    ]


def _bis15(texts: Texts, keys: Mapping[str, str]) -> list[Row]:
    scale = dict(enumerate(texts["scale"], 1))
    return [_choice(f"bis15_{number}", item, scale) for number, item in enumerate(texts["items"], 1)]


_QUESTIONS = {"consent": _consent, "quiz": _quiz, "debriefing": _debriefing, "lottery": _lottery, "bis15": _bis15}
FORMS = tuple(_QUESTIONS)
