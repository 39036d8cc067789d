import ast
from pathlib import Path

import foreplan

ROOT = Path(foreplan.__file__).parent
LAYERS = [
    "collector",
    "parallel",
    "errors",
    "checkpoints",
    "manifests",
    "folders",
    "meta",
    "inference",
    "tasks",
    "agents",
    "data",
    "model",
    "analysis",
    "reporting",
    "fitting",
    "applying",
    "study_design",
    "experiment",
    "cli",
]


def imports(layer):
    for path in [*ROOT.glob(f"{layer}.py"), *ROOT.glob(f"{layer}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


def test_imports_point_up_the_layers():
    assert {path.stem for path in ROOT.iterdir() if not path.name.startswith(("_", "py."))} == set(LAYERS)
    for index, layer in enumerate(LAYERS[:-1]):
        for path, name in imports(layer):
            package, _, rest = name.partition(".")
            assert package != "foreplan" or rest.split(".")[0] in LAYERS[: index + 1], f"{path} imports {name}"
            assert not name.startswith("jax._src"), f"{path} imports {name}"
            assert package != "jax" or layer == "inference" or index > LAYERS.index("data"), f"{path} imports JAX"


def test_no_submodule_shares_its_name_with_a_public_function():
    assert set(foreplan.__all__) & set(LAYERS) == {"meta"}
    assert all(hasattr(foreplan, name) for name in foreplan.__all__)


def test_the_sampler_knows_nothing_of_tasks_agents_data_or_the_model():
    used = {name.split(".")[1] for _, name in imports("inference") if name.startswith("foreplan.")}
    assert "inference" in used
    assert not used & {"tasks", "agents", "data", "model"}
