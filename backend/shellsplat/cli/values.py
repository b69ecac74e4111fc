"""Values of options. argparse names these functions in its errors."""

import math
from argparse import ArgumentTypeError


def size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().partition("x")
    if not (width.isdecimal() and height.isdecimal()):
        raise ArgumentTypeError(f"a size is written like 512x512, not {text!r}")
    return int(width), int(height)


def number(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError(text)
    return float(text)


def span(text: str) -> range:
    """FIRST-LAST, both included, or one number."""
    first, _, last = text.partition("-")
    if not (numbers := range(int(first), int(last or first) + 1)):
        raise ArgumentTypeError(f"{text} ends before it starts")
    return numbers


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    return name.lower(), value


def slider(text: str) -> tuple[str, float]:
    name, value = assignment(text)
    return name, number(value)


def dye(text: str) -> tuple[str, list[str]]:
    slot, value = assignment(text)
    return slot, value.split(",", 2)


def seed_and_amount(text: str) -> tuple[int, float]:
    seed, _, amount = text.partition(":")
    return int(seed), number(amount or "0.5")


def view(text: str) -> str | float:
    return text.lower() if text.isalpha() else number(text)


def weighted(text: str) -> tuple[str, float]:
    name, equals, weight = text.rpartition("=")
    return (name, number(weight)) if equals else (text, 1.0)


def count(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError(f"it must be at least 1, not {text}")
    return int(text)


def pair(text: str) -> tuple[float, float]:
    first, comma, second = text.partition(",")
    if not comma:
        raise ArgumentTypeError(f"write two numbers with a comma between them, not {text!r}")
    return number(first), number(second)
