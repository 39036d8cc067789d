import pytest

import foreplan


@pytest.fixture(scope="session")
def small():
    """One small shape for every test here, since each new one must be compiled."""
    design = foreplan.built_in_design("uncertain-planet").head(120)
    return {"participants": 16, "design": design, "progress": False}


@pytest.fixture(scope="session")
def recovered(small, tmp_path_factory):
    """An uninterrupted run on this machine's threads, and its folder."""
    out = tmp_path_factory.mktemp("recovered")
    return foreplan.recover(strategy="pruning", runs=8, out=out, **small), out


@pytest.fixture
def command(monkeypatch, capsys):
    """Run `foreplan`, and give its exit status and all that it printed."""
    from foreplan.cli import main

    def run(line, *more):
        monkeypatch.setattr("sys.argv", ["foreplan", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def design_file(small, tmp_path_factory):
    path = tmp_path_factory.mktemp("design") / "design.csv"
    small["design"].to_csv(path, index=False)
    return path
