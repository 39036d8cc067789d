"""Whole sessions in a browser."""

import re

import pandas as pd
import pytest
from experiment.players import CHOICE, Player, photograph, set_hidden

import foreplan
from benchmarks.server_load import Server
from foreplan.data import write_table

MARKUP = '=1+1 <img src=x onerror="document.title=1"> {move_key} \'); DROP TABLE steps; -- 😀'
KEY = "motor=1,2,3,4,-5; non-planning=6,7,8,9,10; attentional=11,12,13,14,15"
LOSE_ONE_REPLY = """() => {
  const original = fetch;
  fetch = (...request) => ((fetch = original)(...request)).then(() => Promise.reject(new TypeError("lost")));
}"""
ANSWERS = {
    **{"move_key": "X", "jump_key": "M", "prob_target_miss": "50", "steps_planned": "3", "risk_taking": "cautious"},
    **{f"planet_value_{name}": value for name, value in [("minus20", "-20"), ("0", "0"), ("plus10", "10")]},
    **{f"holt_laury_{row}": "B" for row in range(7, 11)},
    **{"bis15_1": "4", "bis15_11": "2", "feedback": MARKUP},
}


def photographer(page, prefix):
    def take(seen):
        title = re.sub(r"\W", "", "".join(page.locator("h1").all_inner_texts()))
        photograph(page, f"{prefix}-{seen['screen']}-{title}-{seen['noise']}")

    return take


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
        watch = photographer(deep.page, "storm")
        deep.play("bis15", watch)
        assert deep.page.locator("legend").all_inner_texts() == items
        watch(deep.play("done", watch))
        shallow = Player(new_page(f"{server.url}?PID=001"), "001", 1, move_key="M")
        shallow.play()
        study = foreplan.read(db)

    assert list(dict.fromkeys(deep.screens)) == [
        *("start", "instructions", "practice", "practice-round", "quiz", "ready", "round", "break"),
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
    return Player(new_page(f"{server.url}?participant={name}"), name)


def test_a_session_survives_reloads_lost_replies_and_a_restart(new_page, server):
    player = arrive(new_page, server, "ann@lab")
    page, watch = player.page, photographer(player.page, "noisy")
    player.act(player.play("round", watch))
    before = player.look()
    page.reload()
    assert player.look() == before

    page.evaluate(LOSE_ONE_REPLY)
    player.act(before)
    third = player.look()
    assert third["step"] == 3

    server.kill()
    player.act(third)
    page.wait_for_selector("#offline:visible")
    watch(third | {"screen": "offline"})
    server.start()
    player.play("debriefing", watch)
    page.fill("[name=feedback]", MARKUP)
    page.click("button")
    assert page.locator(".unanswered:visible").count() == 10
    watch(third | {"screen": "unanswered"})
    page.reload()
    assert page.input_value("[name=feedback]") == MARKUP
    watch(player.play())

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
    watch = photographer(first.page, "quiz")
    watch(first.play("again"))
    watch(first.play("quiz"))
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
    page.keyboard.press(f"Alt+{keys['jump']}")
    page.keyboard.press("q")
    page.keyboard.down(keys["move"])
    assert player.look()["step"] == 2
    page.keyboard.down(keys["move"])  # a repeat
    page.keyboard.up(keys["move"])
    set_hidden(page, True)
    page.wait_for_timeout(100)
    set_hidden(page, False)
    page.keyboard.press(keys["jump"])
    assert player.look()["step"] == 3

    steps = foreplan.records(server.db).steps.query("participant == 'cy'")
    assert steps[["action", "tab_leaves"]].to_numpy().tolist() == [["move", 0], ["jump", 1]]
    assert 0.099 <= steps["away"].iloc[1] <= steps["rt"].iloc[1] + 0.001
    # The observer's mark follows the onset, by however long the machine pauses in between.
    observed = page.evaluate("(pressed - marks[0]) / 1000")
    assert observed - 1e-6 <= steps["rt"].iloc[1] < observed + 0.1
