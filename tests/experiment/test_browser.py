"""The served page in Chromium."""

import os
import re
from pathlib import Path

import pandas as pd
import pytest
from experiment.players import CHOICE, Player

import foreplan
from benchmarks.server_load import Server
from foreplan.data import write_table

MARKUP = '=1+1 <img src=x onerror="document.title=1"> {move_key} \'); DROP TABLE steps; -- 😀'
KEY = "motor=1,2,3,4,-5; non-planning=6,7,8,9,10; attentional=11,12,13,14,15"
ANSWERS = {
    **{"move_key": "X", "jump_key": "M", "prob_target_miss": "50", "steps_planned": "3", "risk_taking": "cautious"},
    **{f"planet_value_{name}": value for name, value in [("minus20", "-20"), ("0", "0"), ("plus10", "10")]},
    **{f"holt_laury_{row}": "B" for row in range(7, 11)},
    **{"bis15_1": "4", "bis15_11": "2", "feedback": MARKUP},
}


def photographer(page, prefix):
    """With FOREPLAN_SCREENSHOTS=DIR, a picture of every different screen is saved there."""
    taken = set()

    def photograph(seen):
        if folder := os.environ.get("FOREPLAN_SCREENSHOTS"):
            title = re.sub(r"\W", "", "".join(page.locator("h1").all_inner_texts()))
            name = f"{seen['screen']}-{title}-{seen['noise']}-{seen['step'] > 1}"
            if name not in taken:
                taken.add(name)
                height = page.evaluate("document.querySelector('.foreplan').scrollHeight")
                page.set_viewport_size({"width": 1280, "height": height})
                page.screenshot(path=Path(folder, f"{prefix}-{len(taken):02}-{name}.png"))
                page.set_viewport_size({"width": 1280, "height": 720})

    return photograph


def stored_choices(db, name):
    steps = foreplan.records(db).steps
    return list(steps.loc[steps["participant"] == name, CHOICE].itertuples(index=False, name=None))


@pytest.mark.slow
def test_whole_sessions_are_stored_as_played_and_depths_are_told_apart(new_page, db, design, tmp_path):
    write_table(design.head(12), tmp_path / "design.csv")
    items = [f"Statement <b>{number}</b>" for number in range(1, 16)]
    (tmp_path / "wording.toml").write_text(f"[bis15]\nitems = {items}\nkey = '{KEY}'")
    options = ["--design", tmp_path / "design.csv", "--wording", tmp_path / "wording.toml", "--practice", 1]
    with Server(db, *options, "--break-every", 8, "--flight-ms", 0, "--id-parameter", "PID") as server:
        deep = Player(new_page(f"{server.url}?PID=003"), "003", 3, ANSWERS)
        photograph = photographer(deep.page, "storm")
        deep.play("bis15", photograph)
        assert deep.page.locator("legend").all_inner_texts() == items
        photograph(deep.play("done", photograph))
        shallow = Player(new_page(f"{server.url}?PID=001"), "001", 1, move_key="M")
        shallow.play()
        study = foreplan.read(db)

    assert list(dict.fromkeys(deep.screens)) == [
        *("instructions", "practice", "practice-round", "quiz", "ready", "round", "break"),
        *("debriefing", "lottery", "bis15", "prize"),
    ]
    assert (deep.rounds[0]["keys"], shallow.rounds[0]["keys"]) == (
        {"move": "X", "jump": "M"},
        {"move": "M", "jump": "X"},
    )
    stored = foreplan.records(db)
    people = stored.participants.set_index("participant")
    for player in (deep, shallow):
        assert stored_choices(db, player.name) == player.choices
        trials, seen = study.trials[study.trials["participant"] == player.name], pd.DataFrame(player.rounds[3:])
        assert trials.filter(regex=r"^planet\d").to_numpy().tolist() == seen["values"].tolist()
        assert trials["uncertain_planet"].tolist() == seen["storm"].tolist()
        assert (300 + trials["reward"].cumsum() - trials["reward"]).tolist() == seen["points"].tolist()
        assert (trials["rt"] > 0).all()
        assert player.page.inner_text(".code") == people.loc[player.name, "completion_code"]
    given = stored.answers[stored.answers["participant"] == "003"].set_index("question")["answer"]
    assert given[list(ANSWERS)].to_dict() == ANSWERS
    scores = {"debrief_keys": 2, "debrief_values": 3, "debrief_miss": 1, "reported_depth": 3, "quiz_attempts": 1}
    scores |= {"safe_choices": 6, "risk_attitude": "averse", "bis15_motor": 11, "bis15_total": 22}
    assert study.trials.iloc[-1][list(scores)].to_dict() == scores

    fit = foreplan.fit(study, strategy="pruning", formula="depth ~ 1", min_ess=100, max_r_hat=1.05)
    depth = fit.participants.set_index("participant")["depth"]
    assert depth["001"] < 1.5
    assert depth["003"] > 2.5


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("noisy")
    blocks = (
        foreplan.built_in_design("noisy-jump").groupby("noise").head(1).assign(block=[1, 2], move_cost=2, jump_cost=5)
    )
    write_table(blocks, folder / "design.csv")
    options = ["--design", folder / "design.csv", "--practice", 0, "--flight-ms", 0]
    with Server(folder / "study.db", *options, "--completion-url", "https://example.org/?id={participant}") as server:
        yield server


def arrive(new_page, server, name):
    """A player on the first page, who has learned the keys from the database."""
    player = Player(new_page(f"{server.url}?participant={name}"), name)
    player.look()
    player.answers["key"] = foreplan.records(server.db).participants.set_index("participant")["move_key"][name]
    return player


def test_a_session_survives_reloads_lost_replies_and_a_restart(new_page, server):
    player = arrive(new_page, server, "ann@lab")
    page, photograph = player.page, photographer(player.page, "noisy")
    player.act(player.play("round", photograph))
    before = player.look()
    page.reload()
    assert player.look() == before

    page.route("**/api/respond", lambda route: (route.fetch(), route.abort()), times=1)
    player.act(before)
    third = player.look()
    assert third["step"] == 3

    server.kill()
    player.act(third)
    page.wait_for_selector("#offline:visible")
    photograph(third | {"screen": "offline"})
    server.start()
    player.play("debriefing", photograph)
    page.fill("[name=feedback]", MARKUP)
    page.click("button")
    assert page.locator(".unanswered:visible").count() == 10
    photograph(third | {"screen": "unanswered"})
    page.reload()
    assert page.input_value("[name=feedback]") == MARKUP
    photograph(player.play())

    assert stored_choices(server.db, player.name) == player.choices
    trials = foreplan.read(server.db).trials.query("participant == 'ann@lab'")
    assert trials["noise"].tolist() == [seen["noise"] for seen in player.rounds]
    assert trials["rt"].isna().tolist() == trials["reloaded"].astype(bool).tolist() == [False, True] + [False] * 4
    assert page.get_attribute("a", "href") == "https://example.org/?id=ann%40lab"
    code = page.inner_text(".code")
    page.reload()
    assert page.inner_text(".code") == code


def test_another_browser_needs_a_resume_link(new_page, server):
    first = arrive(new_page, server, "bo")
    first.answers["stop"] = "yes"
    photograph = photographer(first.page, "quiz")
    photograph(first.play("again"))
    photograph(first.play("quiz"))
    first.answers["stop"] = "no"
    first.act(first.play("round"))
    before = first.look()

    second = Player(new_page(f"{server.url}?participant=bo"), "bo")
    assert second.look()["screen"] == "taken"
    photographer(second.page, "refused")(second.look())
    second.page.goto(foreplan.resume_link(server.db, "bo", server.url))
    second.page.wait_for_selector(".round")
    assert second.look() == before
    assert "resume" not in second.page.url
    first.act(before)
    assert first.look()["screen"] == "taken"
    assert len(stored_choices(server.db, "bo")) == 1

    tab = Player(second.page.context.new_page(), "bo")
    tab.page.goto(second.page.url)
    tab.act(tab.look())
    ahead = tab.look()
    second.act(before)
    assert second.look() == ahead
    assert stored_choices(server.db, "bo") == first.choices[:1] + tab.choices

    for query, screen in [("", "no_id"), ("?participant=<img src=x>", "bad_id")]:
        second.page.goto(server.url + query)
        assert second.look()["screen"] == screen


def test_only_fresh_presses_count_and_absences_are_recorded(new_page, server):
    player = arrive(new_page, server, "cy")
    page, keys = player.page, {name: key.lower() for name, key in player.play("round")["keys"].items()}
    clock = """window.marks = [];
      new MutationObserver(() => document.querySelector("[data-awaiting]") && marks.push(performance.now()))
        .observe(document.querySelector(".round"), { attributeFilter: ["data-awaiting"] });
      addEventListener("keydown", (event) => (window.pressed = event.timeStamp));"""
    page.evaluate(clock)
    held = []
    page.route("**/api/respond", lambda route: held.append(route), times=1)
    page.keyboard.press(f"Alt+{keys['jump']}")
    page.keyboard.press("q")
    page.keyboard.press(keys["move"])
    page.keyboard.press(keys["jump"])  # the ship is in flight until the request is let through
    page.keyboard.down(keys["jump"])
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()
    assert player.look()["step"] == 2
    page.keyboard.down(keys["jump"])  # a repeat
    page.keyboard.up(keys["jump"])
    # Playwright keeps every page visible, so the browser's signal is imitated.
    hide = """(hidden) => {
      Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
      document.dispatchEvent(new Event("visibilitychange", { bubbles: true }));
    }"""
    page.evaluate(hide, True)
    page.wait_for_timeout(100)
    page.evaluate(hide, False)
    page.keyboard.press(keys["move"])
    assert player.look()["step"] == 3

    steps = foreplan.records(server.db).steps.query("participant == 'cy'")
    assert steps[["action", "tab_leaves"]].to_numpy().tolist() == [["move", 0], ["move", 1]]
    assert 0.099 <= steps["away"].iloc[1] <= steps["rt"].iloc[1] + 0.001
    # The observer's mark follows the onset, by however long the machine pauses in between.
    observed = page.evaluate("(pressed - marks[0]) / 1000")
    assert observed - 1e-6 <= steps["rt"].iloc[1] < observed + 0.1
