"""MediaPipe's models, run on this computer by LiteRT. Pictures are square, sRGB and 0..1; places in them are pixels."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from platformdirs import user_cache_path
from scipy.special import expit

from shellsplat.core.arrays import Array
from shellsplat.core.errors import ShellsplatError
from shellsplat.importing.person import model_wheel
from shellsplat.importing.person.keypoints import BODY

DETECTOR_SIDE = 224
BODY_SIDE = 256
HAND_SIDE = 224
INSTALLED = Path(sys.prefix, "share", "shellsplat-models")  # where Set Up and bootstrap.py put the models
_ANCHOR_GRIDS = ((28, 2), (14, 2), (7, 6))  # the detector's cells along a side, and its anchors in each
_HEAT_REACH = 3  # cells of the heat map round a landmark that refine it
_LEAST_HEAT = 0.5
_STANDARD_ERROR = 2
_lock = threading.Lock()  # an interpreter holds its own input and output


class Detection(NamedTuple):
    score: float
    hips: Array  # [2]
    top: Array  # [2] beyond the head, on a circle about the hips that holds the whole body


class Landmarks(NamedTuple):
    score: float  # that the picture shows a body, or a hand
    points: Array  # [K, 3] right, down, and a rough depth
    visibility: Array  # [K] 0..1


def detect_person(picture: Array) -> Detection:
    """The likeliest person."""
    boxes, logits = _run("pose_detection.tflite", 2 * picture - 1)[:2]
    best = logits.argmax()
    hips, top = boxes[best, 4:8].reshape(2, 2) + _anchors()[best]
    return Detection(float(expit(logits[best, 0])), hips, top)


def body_landmarks(picture: Array) -> Landmarks:
    """Of a person who is upright in the picture, with their hips in its middle."""
    values, score, _, heat, _ = _run("pose_landmark_full.tflite", picture)
    rows = values.reshape(-1, 5)[: len(BODY)].astype(float)
    cell = BODY_SIDE / len(heat)
    for index, row in enumerate(rows):
        left, top = (row[:2] // cell - _HEAT_REACH).clip(0).astype(int)
        right, bottom = (row[:2] // cell + _HEAT_REACH + 1).clip(0).astype(int)
        window = expit(heat[top:bottom, left:right, index])
        if window.max(initial=0) >= _LEAST_HEAT:
            down, across = np.indices(window.shape)
            row[0] = cell * (left + np.average(across, weights=window))
            row[1] = cell * (top + np.average(down, weights=window))
    return Landmarks(float(score[0]), rows[:, :3], expit(rows[:, 3]))


def hand_landmarks(picture: Array) -> Landmarks:
    """Of a hand that points up, and fills about half of the picture's height."""
    values, score = _run("hand_landmark_full.tflite", picture)[:2]
    points = values.reshape(-1, 3).astype(float)
    return Landmarks(float(score[0]), points, np.ones(len(points)))


def model_path(name: str) -> Path:
    """A model that was installed with the backend, or else one in the user's cache, which is fetched once."""
    if model_wheel.is_intact(INSTALLED / name):
        return INSTALLED / name
    folder = Path(os.environ.get("SHELLSPLAT_CACHE") or user_cache_path("shellsplat"), "models")
    try:
        model_wheel.fetch(folder)
    except OSError as error:
        raise ShellsplatError(
            f"finding a person needs keypoint models, a download of 36 MB, which failed ({error}). Go online and try"
            f" again, or copy {folder} from a computer that has imported a person"
        ) from error
    return folder / name


@cache
def _anchors() -> Array:
    grids = [(np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells for cells, _ in _ANCHOR_GRIDS]
    return DETECTOR_SIDE * np.vstack([grid.repeat(count, axis=0) for grid, (_, count) in zip(grids, _ANCHOR_GRIDS)])


def _run(name: str, picture: Array) -> list[Array]:
    with _lock:
        interpreter = _interpreter(name)
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], picture[None].astype(np.float32))
        interpreter.invoke()
        return [interpreter.get_tensor(output["index"])[0] for output in interpreter.get_output_details()]


@cache
def _interpreter(name: str) -> Any:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=model_path(name).read_bytes(), num_threads=1)
    with _silenced():
        interpreter.allocate_tensors()
    return interpreter


@contextmanager
def _silenced() -> Iterator[None]:
    """LiteRT announces its CPU delegate on the standard error, and has no setting to stop that."""
    with Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(_STANDARD_ERROR), "wb") as original:
        os.dup2(nowhere.fileno(), _STANDARD_ERROR)
        try:
            yield
        finally:
            os.dup2(original.fileno(), _STANDARD_ERROR)
