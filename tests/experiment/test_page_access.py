"""In a browser: nobody is locked out, stuck or left guessing."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from experiment.players import Player, arrive, photograph, stored_answers, stored_steps

import foreplan
from benchmarks.server_load import Server

CONSENT = "We store your choices.\n\nYou may <b>stop</b> at any time."


def test_a_link_opened_on_a_phone_still_works_on_the_laptop(new_page, server):
    phone = Player(new_page(f"{server.url}?participant=ph2", phone=True), "ph2")
    assert phone.look()["screen"] == ("start" if os.environ.get("FOREPLAN_FIREFOX") else "keyboard")  # no touch there
    photograph(phone.page, "phone")
    assert "ph2" not in set(foreplan.records(server.db).participants["participant"])
    phone.page.keyboard.press("a")
    phone.page.wait_for_selector("[data-screen=start]")
    phone.play("instructions")

    laptop = Player(new_page(f"{server.url}?participant=ph2"), "ph2")
    before = laptop.play("practice-round")
    for spelling in ("PH2", "ph2.", "Ph2),%20"):
        laptop.page.goto(f"{server.url}?participant={spelling}")
        assert laptop.look() == before
    assert phone.play("taken")
    assert foreplan.records(server.db).participants["participant"].str.lower().str.contains("ph2").sum() == 1


def test_a_hung_server_is_reported_long_before_the_request_gives_up(new_page, server):
    player = arrive(new_page, server, "hung", "step")
    held = []
    player.page.route("**/api/respond", lambda route: held.append(route))
    player.act(player.look())
    player.page.wait_for_selector("#offline:visible")
    [request] = held
    request.continue_()
    assert player.look()["step"] == 2
    assert player.page.is_hidden("#offline")


@pytest.mark.parametrize("lost", ["api/study", "api/join", "main.js", "sky.js", "task.css"])
def test_a_page_that_cannot_load_says_so(new_page, server, lost):
    page = new_page(f"{server.url}?participant=unlucky", go=False)
    page.route(f"**/{lost}", lambda route: route.abort())
    page.goto(f"{server.url}?participant=unlucky")
    if lost.startswith("api"):
        assert "Trying again" in page.inner_text("#offline:visible")
        page.unroute(f"**/{lost}")
    else:
        assert "reload the page" in page.inner_text("#loading:visible")
        page.unroute(f"**/{lost}")
        page.reload()
    assert Player(page, "unlucky").look()["screen"] == "start"


def test_an_older_browser_without_storage_plays_to_the_end(new_page, server):
    page = new_page(server.url, go=False)
    page.add_init_script("""delete AbortSignal.timeout; delete Object.hasOwn;
      Object.defineProperty(window, "localStorage", { get() { throw new Error("denied"); } });""")
    page.goto(f"{server.url}?participant=older")
    player = Player(page, "older")
    player.play("round")
    page.reload()
    player.play()
    assert len(stored_steps(server, "older")) == 9


IN_VIEW = """() => {
  const fits = (box) => box.top >= 0 && box.bottom <= innerHeight && box.left >= 0 && box.right <= innerWidth;
  const parts = document.querySelectorAll(".sheet > nav > *, .words, .sky, .legend, header, footer");
  return [...parts].every((part) => fits(part.getBoundingClientRect()));
}"""


def test_the_way_through_the_instructions_in_a_zoomed_window(new_page, server):
    page = new_page(f"{server.url}?participant=zoomed")
    page.set_viewport_size({"width": 853, "height": 400})  # 1280 × 600 at 150%
    player, texts = Player(page, "zoomed", answers={"best": "0", "stop": "yes"}), []

    def check(seen):
        texts.append(page.inner_text(".foreplan"))
        photograph(page, f"zoomed-{len(texts):02}")
        assert seen["questions"] or page.evaluate(IN_VIEW), texts[-1]

    player.play("quiz", check)
    assert re.search("very planet that you left.*bar at the top .* 300.*only after the ship", "".join(texts), re.S)
    names = re.findall(r'radio "(.*)"', page.locator("fieldset:has([name=best])").aria_snapshot())
    assert names == [f"Planet with {marks}" for marks in ("two lightning bolts", "one crystal", "two crystals")] + [
        "Plain planet"
    ]
    player.play("solution")
    assert player.screens.count("quiz") == 3
    check(player.look())
    best, stop = page.locator("section").all()
    assert (best.get_by_role("img").get_attribute("aria-label"), stop.inner_text()[-2:]) == (names[2], "No")
    check(player.play("ready"))
    page.keyboard.press("m")
    page.wait_for_selector(".round")
    check(seen := player.look())
    assert (seen["place"], seen["step"]) == (1, 1)
    labels = [planet.get_attribute("aria-label") for planet in page.locator(".sky").get_by_role("img").all()]
    assert [("Storm" in label, "ship is here" in label) for label in labels] == [
        (place == seen["storm"], place == seen["planet"]) for place in range(1, 7)
    ]
    assert ["crystal" in label for label in labels] == [value > 0 for value in seen["values"]]
    assert not re.search("[12]0", "".join(labels))


@pytest.fixture(scope="module")
def lab(tmp_path_factory, few_blocks):
    folder = tmp_path_factory.mktemp("lab")
    (folder / "wording.toml").write_text(f"[consent]\ntext = '''{CONSENT}'''")
    options = ["--wording", folder / "wording.toml", "--lab", "--sessions", 2]
    with Server(folder / "study.db", *few_blocks, *options) as server:
        yield server


def test_consent_is_recorded_and_declining_leaves_nothing(new_page, lab):
    declining = Player(new_page(f"{lab.url}?participant=refuser"), "refuser", answers={"consent": "no"})
    assert declining.look()["screen"] == "consent"
    assert declining.page.locator(".words p").all_inner_texts() == CONSENT.split("\n\n")
    photograph(declining.page, "consent")
    declining.play("declined")
    assert declining.page.evaluate("localStorage.length") == 0
    assert not any(b"refuser" in Path(file).read_bytes() for file in lab.db.parent.glob("study.db*"))

    Player(new_page(f"{lab.url}?participant=willing"), "willing").play("instructions")
    assert stored_answers(lab, "willing", "consent") == {"consent": "yes", "text": CONSENT}
    assert foreplan.records(lab.db).participants["consented_at"].notna().all()


def test_people_take_turns_on_one_computer_and_come_back_for_a_second_session(new_page, lab):
    page = new_page(lab.url)

    def sit_down(name, session):
        page.wait_for_selector("[data-screen=lab]")
        photograph(page, "lab")
        page.keyboard.insert_text(name)
        page.check(f"[name=session][value='{session}']")
        page.click("button")
        page.wait_for_selector(".foreplan:not([data-screen=lab])")
        return Player(page, name)

    first = sit_down("001", 1)
    before = first.play("round")
    page.goto(lab.url)
    assert sit_down("001", 1).look()["screen"] == "begun"
    page.click("button:text('Continue')")
    page.wait_for_selector(".round")
    assert first.look() == before
    first.play()
    photograph(page, "lab-done")
    page.click("button:text('Next participant')")
    assert sit_down("001", 1).look()["screen"] == "taken"
    page.click("button:text('Back')")
    other = sit_down("002", 1).play("practice-round")
    page.goto(lab.url)
    again = sit_down("001", 2)
    again.play()

    assert again.rounds[0]["keys"] == first.rounds[0]["keys"] != other["keys"]
    trials = foreplan.read(lab.db).trials
    assert trials.groupby(["participant", "session"]).size().to_dict() == {("001", "1"): 6, ("001", "2"): 6}
    assert trials["action"].tolist() == [choice[-1] for player in (first, again) for choice in player.choices[3:]]
    page.goto(f"{lab.url}?participant=001&session=3")
    assert again.look()["screen"] == "bad_session"


def test_a_withdrawn_participant_is_told(new_page, server):
    player = arrive(new_page, server, "leaver", "step")
    foreplan.withdraw(server.db, "leaver")
    player.act(player.look())
    assert player.look()["screen"] == "withdrawn"
    assert b"leaver" not in server.db.read_bytes()


def test_a_browser_goes_on_with_its_session_of_the_first_format(new_page, db):
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript(Path(__file__).with_name("format-1.sql").read_text())
        known = "ffe054fe7ae0cb6dc65c3af9b61d5209f439851db43d0ba5997337df154668eb"  # the SHA-256 of 64 times "a"
        connection.executescript(f"UPDATE participants SET token_hash = '{known}'")
    with Server(db) as server:
        page = new_page(server.url)
        page.evaluate("""localStorage['["foreplan","/","halfway"]'] = JSON.stringify("a".repeat(64))""")
        page.goto(f"{server.url}?participant=halfway")
        seen = Player(page, "halfway").look()
        assert (seen["place"], seen["step"], seen["points"], seen["keys"]["move"]) == (2, 2, 270, "M")
        assert foreplan.resume_link(db, "halfway").startswith(f"{server.url}?participant=halfway#")
