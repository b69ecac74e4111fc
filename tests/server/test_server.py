import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shellsplat import Camera, ShellsplatError
from shellsplat.server import protocol
from shellsplat.server.calls import CALLS

_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["id", "call", "arguments", "cancel"]), inner),
    max_leaves=6,
)


def _shot(**changes):
    camera = vars(Camera.look_at((0, -2, 0), (0, 0, 0), (16, 12)))
    shot = {"background": None, "lighting": None, "device": "cpu"}
    return {"camera": camera | {"view": camera["view"].tolist()}} | shot | changes


def test_bad_requests_get_one_line_and_the_server_goes_on(tmp_path):
    requests = [
        "not json",
        "[]",
        {"cancel": []},
        {"id": 0, "call": "pose", "arguments": []},
        {"id": 1, "call": "eval"},
        {"id": 2, "call": "pose", "arguments": {"wrong": 1}},
        {"id": 3, "call": "open_avatar", "arguments": {"output": str(tmp_path / "a"), "path": str(tmp_path)}},
        {"id": 4, "call": "pose", "arguments": {"name": "sitting"}},
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "shellsplat.server"], text=True, **pipes) as server:
        replies = []
        for request in requests:
            print(request if isinstance(request, str) else json.dumps(request), file=server.stdin, flush=True)
            replies.append(json.loads(server.stdout.readline()))
        server.stdin.close()
        assert server.wait(30) == 0
    assert [reply["id"] for reply in replies] == [None, None, None, 0, 1, 2, 3, 4]
    assert [len(reply["error"].splitlines()) for reply in replies[:-1]] == [1] * 7
    assert "left_knee" in replies[-1]["result"]["quats"]


@given(_JSON)
def test_any_line_is_parsed_to_a_message_with_a_usable_id(value):
    message = protocol.parse(json.dumps(value))
    assert isinstance(message.cancel if isinstance(message, protocol.Cancel) else message.id, int | str | None)


@pytest.mark.parametrize("name", CALLS)
def test_every_call_has_annotations_that_can_be_checked(name):
    arguments, cause = ({"extra": 1}, "unknown field") if name == "library" else ({}, "missing required field")
    with pytest.raises(ShellsplatError, match=f"bad request for {name}: Object .*{cause}"):
        protocol.invoke(CALLS[name], arguments)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"scene": 3}, "$.scene"),
        ({"extra": 1}, "`extra`"),
        ({"names": ["Mist"]}, "$.names[0]"),
        ({"shot": _shot(background=[1, 1])}, "$.shot.background"),
        ({"shot": _shot(camera=_shot()["camera"] | {"size": [16, "12"]})}, "$.shot.camera.size[1]"),
        ({"shot": _shot(lighting={"ambient": [0, 0, 0], "suns": [[0, 0, 1]], "colors": []})}, "$.shot.lighting"),
    ],
)
def test_a_wrong_argument_is_named(changes, field):
    with pytest.raises(ShellsplatError) as refusal:
        protocol.invoke(CALLS["passes"], {"output": "a", "scene": "b", "shot": _shot(), "names": []} | changes)
    assert field in str(refusal.value)


def test_passes_are_lit_linear_and_bottom_row_first(tmp_path):
    """A grey disc, 2 m away in the upper half of the picture, faces the camera and a strong red sun."""
    cloud = {"position": [0, 0, 0], "rotation": [1, 0, 0, 0], "scale": [0.3, 1e-4, 0.1], "albedo": [0.5, 0.5, 0.5, 1]}
    matrix = np.eye(4)
    matrix[2, 3] = 0.31
    arrays = {f"0/{name}": np.array([values], np.float32) for name, values in cloud.items()}
    np.savez(tmp_path / "scene.npz", clouds=1, instances=[0], matrices=[matrix], antialiased=[True], **arrays)
    shot = _shot(lighting={"ambient": [0.2, 0.2, 0.2], "suns": [[0, -1, 0]], "colors": [[8 * np.pi, 0, 0]]})
    names = ["Combined", "Depth", "Normal"]
    paths = {"output": str(tmp_path / "pass"), "scene": str(tmp_path / "scene.npz")}
    protocol.invoke(CALLS["passes"], paths | {"shot": shot, "names": names})
    color, depth, normal = (np.load(tmp_path / f"pass.{name}.npy") for name in names)
    assert np.allclose(color[9, 8, :3] / color[9, 8, 3], (4.1, 0.1, 0.1), atol=1e-3)
    assert np.allclose([depth[9, 8], depth[0, 8]], [2, 1e10])
    assert np.allclose([normal[9, 8], normal[0, 8]], [(0, -1, 0), (0, 0, 0)], atol=1e-3)
