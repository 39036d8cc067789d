"""In a browser: what is stored is what the participant saw, and meant."""

import pytest
from experiment.players import Player, arrive, photograph, set_hidden, stop_the_clock, stored_answers, stored_steps

import foreplan
from benchmarks.server_load import Server

RIGHT_TO_LEFT = """
direction = "rtl"
[board]
points = "נקודות: {points}"
storm = "סערה"
[lottery]
row = "בחירה {row}"
option = "%s"
a_name = "%s"
b_name = "%s"
[notices.prize]
text = "בחירה {row}, הגרלה {choice}, קובייה {die}, פרס {prize}."
"""
LEFT_EDGES = """(element, parts) => {
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  let node;
  while ((node = walker.nextNode()) && !node.data.includes(parts[0]));
  return parts.map((part) => {
    const range = new Range();
    range.setStart(node, node.data.indexOf(part));
    range.setEnd(node, node.data.indexOf(part) + part.length);
    return range.getBoundingClientRect().left;
  });
}"""


def from_the_left(locator, *parts):
    edges = locator.evaluate(LEFT_EDGES, list(parts))
    return [part for _, part in sorted(zip(edges, parts, strict=True))]


@pytest.mark.parametrize(
    ("option", "names"),
    [
        ("{name}: {high} בסיכוי {high_chance}%, או {low} בסיכוי {low_chance}%", "AB"),
        ("{name}: {high} ({high_chance}%) أو {low} ({low_chance}%)", "غظ"),
    ],
    ids=["Hebrew", "Arabic"],
)
def test_right_to_left_text_keeps_each_prize_beside_its_chance(new_page, db, few_blocks, tmp_path, option, names):
    (tmp_path / "rtl.toml").write_text(RIGHT_TO_LEFT % (option, *names), "utf-8")
    with Server(db, *few_blocks, "--wording", tmp_path / "rtl.toml", "--completion-code", "2027-SPACE") as server:
        player = arrive(new_page, server, "ann", "step")
        page = player.page
        photograph(page, f"rtl-round-{names}")
        assert from_the_left(page.locator(".flights"), "3", "Flights") == ["Flights", "3"]
        player.play("quiz")
        assert from_the_left(page.locator("label:has([name=value][value='-20'])"), "20", "−") == ["−", "20"]
        assert from_the_left(page.locator("legend").first, "?", "Which") == ["Which", "?"]
        player.play("lottery")
        photograph(page, f"rtl-lottery-{names}")
        reading = [names[1], "385 tokens", "20%", "10 tokens", "80%"]
        row = page.locator("label:has([name=holt_laury_2][value=B])")
        assert from_the_left(row, *reading) == reading[::-1]
        assert from_the_left(row, "tokens", "385") == ["385", "tokens"]
        player.play()
        photograph(page, f"rtl-done-{names}")
        assert from_the_left(page.locator(".code"), "SPACE", "2027") == ["2027", "SPACE"]
        assert page.text_content(".code") == "2027-SPACE"
        assert f"\u2068{names[0]}\u2069" in page.text_content(".prize")


@pytest.fixture(scope="module")
def paced(tmp_path_factory, few_blocks):
    with Server(tmp_path_factory.mktemp("paced") / "study.db", *few_blocks, "--flight-ms", 600) as server:
        yield server


@pytest.mark.parametrize(("name", "gap", "delay"), [("quick", 400, 0), ("delayed", 1200, 1300)])
def test_a_route_typed_ahead_is_cut_short_and_never_shifted(new_page, paced, name, gap, delay):
    player = arrive(new_page, paced, name, "step", clock=True)
    page, keys = player.page, {action: key.lower() for action, key in player.look()["keys"].items()}
    lit = page.locator("kbd").first.evaluate(colour := "key => getComputedStyle(key).backgroundColor")
    stop_the_clock(page)
    held = []
    page.route("**/api/respond", lambda route: held.append(route), times=1)
    page.keyboard.press(keys["move"])
    assert page.locator("kbd").first.evaluate(colour) != lit
    while not held:
        page.wait_for_timeout(10)
    page.clock.run_for(gap)
    page.keyboard.press(keys["move"])
    page.clock.run_for(max(delay - gap, 0))
    with page.expect_response("**/api/respond"):
        held[0].continue_()
    page.wait_for_function("() => !JSON.stringify(localStorage).includes('unsent')")
    page.clock.run_for(gap - max(delay - gap, 0))
    assert page.inner_text(".flights").startswith("Flights left: 2")
    page.keyboard.press(keys["jump"])
    assert "did not count" in page.inner_text(".early:visible")
    assert page.locator("kbd").first.evaluate(colour) != lit
    photograph(page, "too-early")

    page.clock.resume()
    assert player.look()["step"] == 2
    assert page.locator("kbd").first.evaluate(colour) == lit
    page.keyboard.press(keys["move"])
    assert player.look()["step"] == 3
    assert stored_steps(paced, name)[["action", "early_keys"]].to_numpy().tolist() == [["move", 0], ["move", 2]]


def test_a_double_press_skips_no_screen_and_the_prize_stays(new_page, paced):
    player = arrive(new_page, paced, "twice", "lottery", clock=True)
    page = player.page
    stop_the_clock(page)
    player.act(player.look())
    assert player.look()["screen"] == "prize"
    prize = page.inner_text(".words")
    page.clock.run_for(200)
    page.keyboard.press("Enter")
    page.click("button", force=True)
    assert page.is_enabled("button")
    page.clock.resume()
    page.wait_for_timeout(400)
    player.play()
    page.reload()
    assert page.inner_text(".prize") == prize.strip()


def test_a_submitted_form_is_final_and_outlasts_its_tab(new_page, server):
    player = arrive(new_page, server, "offline", "lottery")
    page = player.page
    page.route("**/api/respond", lambda route: route.abort())
    player.act(player.look())
    page.wait_for_selector("#offline:visible")
    photograph(page, "offline")
    page.locator("[name=holt_laury_1][value=B]").click(force=True)
    assert page.locator("input:checked[value=A]").count() == page.locator("input:disabled").count() / 2 == 10
    again = player.reopened()
    assert again.look()["screen"] == "prize"
    assert stored_answers(server, "offline", "lottery") == {f"holt_laury_{row}": "A" for row in range(1, 11)}


def test_enter_on_an_option_submits_nothing_and_a_draft_outlasts_its_tab(new_page, server):
    player = arrive(new_page, server, "drafter", "debriefing")
    page = player.page
    for field in page.locator("fieldset:has(input)").all():
        field.locator("input").first.check()
    page.locator("[name=risk_taking][value=cautious]").press("Enter")
    page.fill("[name=strategy]", "I counted")
    again = player.reopened()
    assert again.look()["screen"] == "debriefing"
    again.page.fill("[name=feedback]", "Fun")
    again.page.click("button")
    again.page.wait_for_selector("[data-screen=lottery]")
    answers = stored_answers(server, "drafter", "debriefing")
    assert [answers[name] for name in ("risk_taking", "strategy", "feedback")] == ["cautious", "I counted", "Fun"]
    assert "I counted" not in again.page.evaluate("JSON.stringify(localStorage)")


def test_a_second_tab_takes_over_in_so_many_words(new_page, server):
    first = arrive(new_page, server, "tabs", "step")
    before = first.look()
    second = Player(first.page.context.new_page(), "tabs")
    second.page.goto(first.page.url)
    first.page.wait_for_selector("[data-screen=elsewhere]")
    photograph(first.page, "elsewhere")
    first.page.keyboard.press(before["keys"]["jump"].lower())
    second.act(second.look())
    ahead = second.look()
    first.page.click("button")
    first.page.wait_for_selector(".round")
    assert first.look() == ahead
    second.page.wait_for_selector("[data-screen=elsewhere]")
    assert stored_steps(server, "tabs")["action"].tolist() == [second.choices[0][-1]]


@pytest.mark.parametrize("stage", ["step", "debriefing"])
def test_a_response_that_came_second_is_not_swallowed(new_page, server, stage):
    player = arrive(new_page, server, f"late-{stage}", stage)
    player.caller.respond()
    player.act(player.look())
    assert player.look()["screen"] == "overtaken"
    player.act(player.look())
    seen = player.look()
    assert (seen["screen"], seen["step"]) == ("practice-round", 2) if stage == "step" else seen["screen"] == "lottery"


def test_absences_outlast_a_reload_and_count_once(new_page, server):
    player = arrive(new_page, server, "absent", "step")
    set_hidden(player.page, True)
    player.page.wait_for_timeout(100)
    set_hidden(player.page, False)
    for _ in range(2):
        player.page.reload()
        player.act(player.look())
        player.look()
    steps = stored_steps(server, "absent")
    assert steps["tab_leaves"].tolist() == [1, 0]
    assert steps["away"].iloc[0] >= 0.099


def test_an_open_lottery_pays_what_it_showed(new_page, db, few_blocks, tmp_path):
    prizes = "".join(f'{name} = "{name} pence"\n' for name in ("a_high", "a_low", "b_high", "b_low"))
    (tmp_path / "new.toml").write_text(f"[lottery]\n{prizes}")
    with Server(db, *few_blocks) as server:
        early, late = arrive(new_page, server, "early", "lottery"), arrive(new_page, server, "late", "step")
        server.kill()
        server.start("--wording", tmp_path / "new.toml")
        for player, currency in [(early, "tokens"), (late, "pence")]:
            player.play("lottery")
            assert currency in player.page.inner_text("label")
            player.play()
            assert currency in player.page.inner_text(".prize")
    assert foreplan.records(db).participants["lottery_prize"].str.split().str[1].tolist() == ["tokens", "pence"]
