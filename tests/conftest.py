import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import shellsplat

ROOT = Path(__file__).parents[1]
_CACHE = tempfile.TemporaryDirectory()
os.environ["SHELLSPLAT_CACHE"] = _CACHE.name
os.environ["SHELLSPLAT_LIBRARY"] = str(Path(_CACHE.name, "library"))
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # torch's spinning threads would starve the other test process

settings.register_profile(
    "quick", max_examples=20, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=300, derandomize=False, phases=["generate"]
)
settings.load_profile("quick")


class Trap:
    """Unpickling it makes a folder."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With --dist loadgroup, a file's tests stay together for their fixtures. Those that start Blender share none."""
    for item in items:
        if item.path.name not in ("test_blender.py", "test_installing.py"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(scope="session")
def model():
    return shellsplat.load_model()


@pytest.fixture(scope="session")
def avatar(model):
    return model.generate(seed=5)


@pytest.fixture(scope="session")
def haired(model, avatar):
    """In a top and trousers, with long hair and no hat."""
    return avatar.without("dress").without("hat").wear(model.piece("shag"))


@pytest.fixture(scope="session")
def avatar_file(avatar, tmp_path_factory):
    path = tmp_path_factory.mktemp("avatar") / "a.npz"
    avatar.save(path)
    return path


@pytest.fixture(scope="session")
def walk():
    return shellsplat.load_motion("walk")


@pytest.fixture(scope="session")
def shared():
    if not (ROOT.parent / "shared").is_dir():
        pytest.skip("the reference data is not beside the checkout")
    return ROOT.parent / "shared"


@pytest.fixture(scope="session")
def pictures(model, tmp_path_factory):
    """A dataset of two people from four sides each."""
    from shellsplat.gsm.dataset_rendering import write_dataset

    folder = tmp_path_factory.mktemp("dataset") / "people é"
    write_dataset(folder, map(model.generate, (3, 4)), 4, (32, 64))
    return folder
