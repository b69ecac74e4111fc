import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import shellsplat

ROOT = Path(__file__).parents[1]
_CACHE = tempfile.TemporaryDirectory()
os.environ["SHELLSPLAT_CACHE"] = _CACHE.name

settings.register_profile(
    "quick", max_examples=20, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def model():
    return shellsplat.load_model()


@pytest.fixture(scope="session")
def avatar(model):
    return model.generate(seed=5)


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
