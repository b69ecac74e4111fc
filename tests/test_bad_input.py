"""Every reader gives a usable result or refuses in one line. Any other exception is a bug, and fails here.

`--hypothesis-profile thorough` fuzzes for longer.
"""

import io
import json
import pickle
import re
from contextlib import contextmanager, suppress
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load, save

import snapshots
from bad_input import PICKLED, READERS, write_samples
from shellsplat import ShellsplatError

TEXTS = [name for name in READERS if name.endswith((".json", ".bvh", ".txt", ".mhclo", ".obj", ".mhmat", ".csv"))]
ARRAYS = [name for name in READERS if name.endswith((".npz", ".safetensors")) and not name.startswith("old/")]
VERSIONED = [name for name in READERS if name.endswith(".json") and not name.startswith("easymocap")]
_WORDS = [
    "nan",
    "NaN",
    "Infinity",
    "1e308",
    "-1",
    "0",
    "99999999999999999999",
    "",
    "null",
    "[]",
    "{}",
    '"é"',
    "true",
    "0.5",
]


@pytest.fixture(scope="module")
def samples(pictures, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples") / "naïve 名前"
    folder.mkdir()
    write_samples(folder, pictures)
    return folder


@contextmanager
def _holding(path, content):
    good = path.read_bytes()
    path.write_bytes(content)
    try:
        yield path
    finally:
        path.write_bytes(good)


def _read(samples, name, content):
    with _holding(samples / name, content) as path:
        READERS[name](path)


@pytest.mark.parametrize("name", READERS)
def test_empty_cut_and_foreign_files_are_refused(samples, name):
    good = (samples / name).read_bytes()
    _read(samples, name, good)
    other = (samples / ("motion.npz" if name.endswith(".png") else "a.png")).read_bytes()
    for content in (b"", other, *[good[: len(good) // 2]] * (not name.endswith((".txt", ".mhmat", ".csv")))):
        with pytest.raises(ShellsplatError, match=r"\A[^\n]+\Z"):
            _read(samples, name, content)


@pytest.mark.parametrize("name", READERS)
@given(random=st.integers(0, 2**32).map(Random))
def test_damaged_bytes(samples, name, random):
    content = bytearray((samples / name).read_bytes())
    for _ in range(random.randint(1, 3)):
        reach = min(random.choice([200, 3000, len(content)]), len(content))
        size = random.choice([1, 1, 2, 4])
        at = random.randint(-reach, reach - 1) % len(content)
        content[at : at + size] = random.randbytes(size) if random.random() < 0.7 else b""
    with suppress(ShellsplatError):
        _read(samples, name, content)


@pytest.mark.parametrize("name", TEXTS)
@given(random=st.integers(0, 2**32).map(Random))
def test_wrong_words(samples, name, random):
    parts = re.split(r'("[^"\n]*"(?!:)|[-\w.+]+(?![\w."]))', (samples / name).read_text())
    parts[2 * random.randint(0, len(parts) // 2 - 1) + 1] = random.choice(_WORDS)
    with suppress(ShellsplatError):
        _read(samples, name, "".join(parts).encode())


def _wrong_arrays(own):
    own = np.atleast_1d(own)
    others = np.arange(own.size).reshape(own.shape) > 0
    spoilt = [np.where(others, own, np.float64(first)) for first in (np.nan, np.inf, -1, 1e9)]
    reshaped = [own[:0], own[1:], own[..., 1:].copy(), own.ravel(), own[None], np.array(own.flat[0])]
    return [*spoilt, *reshaped, own * 0, own > 0, own.astype("f8")]


@pytest.mark.parametrize("name", ARRAYS)
@given(random=st.integers(0, 2**32).map(Random))
def test_wrong_arrays(samples, name, random):
    path = samples / name
    arrays = dict(np.load(path)) if name.endswith(".npz") else load(path.read_bytes())
    key = random.choice(sorted(arrays))
    own = arrays.pop(key)
    text = [np.full(own.shape[:2], "a")] if name.endswith(".npz") else []
    arrays |= random.choice([{}, *({key: new} for new in [*_wrong_arrays(own), *text])])
    np.savez(content := io.BytesIO(), **arrays)
    with suppress(ShellsplatError):
        _read(samples, name, content.getvalue() if name.endswith(".npz") else save(arrays))


def _places(value):
    """Each container in a tree of objects, with each of its keys."""
    container = vars(value) if isinstance(value, snapshots.Module) else value
    for key in container if isinstance(container, dict) else range(len(value)) if isinstance(value, list) else ():
        yield container, key
        yield from _places(container[key])


@pytest.mark.parametrize("name", PICKLED)
@given(random=st.integers(0, 2**32).map(Random))
def test_wrong_parts(samples, name, random):
    content = PICKLED[name](samples / name)
    container, key = random.choice(list(_places(content)))
    own = container[key]
    wrong = [None, "a", -1, 1e300, [], {}, [[1], [2, 3]], np.zeros(0), np.zeros((2, 2)), np.array(1.0)]
    if isinstance(own, np.ndarray) and own.size:
        wrong += [*_wrong_arrays(own), own + 1000]
    container[key] = random.choice(wrong)
    if random.random() < 0.2 and key != "kind":  # which the stand-in for a module needs to pickle itself
        del container[key]
    with suppress(ShellsplatError):
        _read(samples, name, pickle.dumps(content))


@pytest.mark.parametrize("name", VERSIONED)
def test_a_version_may_have_a_decimal_point(samples, name):
    content = json.loads((samples / name).read_bytes())
    _read(samples, name, json.dumps(content | {"format_version": float(content["format_version"])}).encode())


@pytest.mark.parametrize("name", VERSIONED)
def test_a_newer_version_is_named(samples, name):
    with pytest.raises(ShellsplatError, match=r"version 99.*update Shellsplat"):
        _read(samples, name, json.dumps(json.loads((samples / name).read_bytes()) | {"format_version": 99}).encode())


@pytest.mark.parametrize("name", TEXTS)
def test_a_byte_order_mark_crlf_and_tabs_are_accepted(samples, name):
    text = (samples / name).read_text()
    text = text if name.endswith((".json", ".csv")) else text.replace(" ", "\t")
    _read(samples, name, text.replace("\n", "\r\n").encode("utf-8-sig"))


@pytest.mark.parametrize(("name", "word"), [("avatar.npz", b'"triangles",'), ("crowd.npz", b"alk")])
def test_a_description_that_lacks_a_word_is_refused(samples, name, word):
    arrays = dict(np.load(samples / name))
    arrays["description"] = np.frombuffer(arrays["description"].tobytes().replace(word, b""), np.uint8)
    np.savez(content := io.BytesIO(), **arrays)
    with pytest.raises(ShellsplatError, match=r"no triangles|not a built-in"):
        _read(samples, name, content.getvalue())
