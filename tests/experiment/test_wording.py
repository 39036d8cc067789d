import pytest
from typer.testing import CliRunner

from foreplan import InputError
from foreplan.cli import app
from foreplan.experiment.texts import built_in_texts, read_texts

ITEMS = f"[bis15]\nitems = {['text'] * 15}\n"


def test_the_printed_file_is_accepted_also_as_powershell_saves_it(tmp_path):
    for encoding in ("utf-8", "utf-16"):
        (tmp_path / "own.toml").write_text(CliRunner().invoke(app, ["wording"]).output, encoding)
        assert read_texts(tmp_path / "own.toml") == built_in_texts()


def test_a_partial_translation_reaches_the_page_and_outlasts_a_restart(start, tmp_path):
    text = (
        'keys = ["f", "j"]\n[instructions.uncertain-planet-risk]\ntext = "Trifft zu {hit} %"\n[quiz]\ntitle = "Fragen"'
    )
    (tmp_path / "de.toml").write_text(text)
    start(wording=tmp_path / "de.toml")
    caller = start()().play("quiz")
    assert (caller.view["keys"], caller.view["form"]["title"]) == ({"move": "F", "jump": "J"}, "Fragen")
    page = caller.client.get("/api/study").json()["instructions"][4]
    assert (page["title"], page["text"]) == ("The storm", "Trifft zu 50 %")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("title = Flug", "not valid TOML.*line 1"),
        ('[buttons]\nnxt = "Weiter"', "Did you mean 'buttons.next'"),
        ("title = 3", "title must be a text"),
        ('[board]\npoints = "{punkte}"', "placeholder in board.points: 'punkte'"),
        ('keys = ["x", "X"]', "two different letters"),
        ('consent.text = "Press {move_key}"', "placeholder in consent.text"),
        ('lottery.a_name = "B"', "must differ"),
        ('keys = ["x"]', "list of 2 texts"),
        ('[bis15]\nitems = ["one"]', "list of 15 texts"),
        (ITEMS, "needs both"),
        (ITEMS + 'key = "motor=1,1,3,4,5; non-planning=6,7,8,9,10; attentional=11,12,13,14,15"', "once"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(InputError, match=f"own.toml: .*{message}"):
        read_texts(tmp_path / "own.toml")
