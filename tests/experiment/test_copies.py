"""However a study's folder is copied, the copy is whole or refused."""

import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pandas as pd
import pytest

import foreplan
from foreplan import InputError
from foreplan.data.readers.database_files import uri

PAGE = 4096


def copied(db, name, *suffixes):
    """Another process copies, because closing the file in this one would drop the server's locks."""
    (folder := db.parent / name).mkdir(exist_ok=True)
    subprocess.run(["cp", *(f"{db}{suffix}" for suffix in suffixes or [""]), folder], check=True)
    return folder / db.name


def steps(db):
    return foreplan.records(db).steps


@pytest.fixture
def first_format(db):
    """A connection like that of a running server of format 1, and a function that stores one more response."""
    with closing(sqlite3.connect(db, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.executescript(Path(__file__).with_name("format-1.sql").read_text())
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

        def respond(step):
            connection.executescript(f"""BEGIN;
                INSERT INTO steps VALUES ('halfway', 0, 2, {step}, {step - 1}, 'move', {step}, {40 * step - 100},
                    1, 0, 0, 0, '');
                UPDATE participants SET number = number + 1, position = position + 1, planet = {step}
                    WHERE participant = 'halfway';
                COMMIT""")

        yield connection, respond


def test_the_main_file_alone_holds_every_acknowledged_step(start, db):
    caller = start()().play("ready")
    for _ in range(4):
        caller.respond()
        pd.testing.assert_frame_equal(steps(copied(db, "copy")), steps(db))
    assert len(steps(db)) == 6
    assert db.stat().st_mode & 0o077 == 0


def test_a_copy_of_pages_from_two_moments_is_whole_or_refused(start, db):
    caller = start(random.Random(0))
    players = [caller(f"p{number}").play("ready") for number in range(12)]
    early = copied(db, "early").read_bytes()
    for player in players:
        player.play()
    late, rng, refused = copied(db, "late").read_bytes(), random.Random(0), 0
    for _ in range(40):
        pages = (rng.choice([early, late, late])[at : at + PAGE] for at in range(0, len(late), PAGE))
        (torn := db.with_name("torn.db")).write_bytes(b"".join(page or bytes(PAGE) for page in pages))
        try:
            stored = foreplan.records(torn)
        except InputError:
            refused += 1
        else:
            people = stored.participants.set_index("participant")
            assert (people["steps_played"] == 6 * people["finished_at"].notna()).all()
            assert len(people) == 12
    assert refused


def test_a_journal_undoes_a_write_cut_short_and_never_a_later_file(start, db):
    caller = start()
    first = caller("first").play("ready")
    before = steps(db)
    with closing(sqlite3.connect(db, isolation_level=None)) as writer:
        writer.executescript("""PRAGMA cache_size = 1; BEGIN; DELETE FROM steps; UPDATE participants SET number = 1;
            INSERT INTO settings VALUES ('spills the cache', zeroblob(200000))""")
        killed = copied(db, "killed", "", "-journal")
        copied(db, "mirror", "", "-journal")
    first.play()
    caller("second").play()
    mirror = copied(db, "mirror")

    for copy, expected in [(killed, before), (mirror, steps(db))]:
        content = copy.read_bytes()
        pd.testing.assert_frame_equal(steps(copy), expected)
        assert copy.read_bytes() == content
        foreplan.resume_link(copy, "first")
        assert [path.name for path in copy.parent.iterdir()] == ["study.db"]
        pd.testing.assert_frame_equal(steps(copy), expected)


def test_a_first_format_study_is_read_with_its_log_and_then_needs_none(first_format, db):
    _, respond = first_format
    respond(2)
    killed = copied(db, "killed", "", "-wal")
    assert len(foreplan.read(db).trials) == len(foreplan.read(killed.parent).trials) == 11
    assert "study.db-wal holds its last responses" in foreplan.read(copied(db, "alone")).notes[-1]
    foreplan.backup(db, db.with_name("backup.db"))
    foreplan.resume_link(killed, "halfway")
    for whole in (db.with_name("backup.db"), copied(killed, "alone")):
        study = foreplan.read(whole)
        assert len(study.trials) == 11
        assert not any("-wal" in note for note in study.notes)


def test_the_log_of_an_earlier_copy_takes_nothing_away(first_format, db):
    connection, respond = first_format
    respond(2)
    for name in ("stopped", "killed"):
        copied(db, name, "", "-wal", "-shm")
    respond(3)
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    killed = copied(db, "killed")
    connection.execute("PRAGMA journal_mode = DELETE")
    stopped = copied(db, "stopped")

    assert len(foreplan.read(stopped.parent).trials) == 12
    foreplan.resume_link(stopped, "done")
    assert len(foreplan.read(stopped.parent).trials) == 12
    for call in (foreplan.read, foreplan.serve, lambda db: foreplan.resume_link(db, "done")):
        with pytest.raises(InputError, match=r"study\.db-wal beside it was copied at another time"):
            call(killed)
    shutil.move(f"{killed}-wal", db.with_name("away"))
    assert len(foreplan.read(killed).trials) == 12


def test_a_backup_is_private_and_replaces_nothing(start, db):
    start()().play("debriefing")
    foreplan.backup(db, copy := db.with_name("a copy #1?.db"))
    assert copy.stat().st_mode & 0o077 == 0
    pd.testing.assert_frame_equal(steps(copy), steps(db))
    for taken in (db, copy):
        with pytest.raises(InputError, match=r"cannot be created \(File exists"):
            foreplan.backup(db, taken)
    assert len(steps(copy)) == len(steps(db)) == 9


def test_sqlite_takes_the_name_of_a_file_on_a_windows_share(start, db):
    assert uri(PureWindowsPath(r"\\host\lab share\a#1.db")) == "file:////host/lab%20share/a%231.db"
    assert uri(PureWindowsPath(r"C:\lab\study.db")) == "file:///C:/lab/study.db"
    start()
    share = PureWindowsPath(f"/{db}")  # here, //tmp/… is the same folder as /tmp/…
    with closing(sqlite3.connect(f"{uri(share)}?mode=ro", uri=True)) as connection:
        assert connection.execute("SELECT count(*) FROM settings").fetchone()[0]
