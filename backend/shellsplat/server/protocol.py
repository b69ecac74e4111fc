"""The messages that the server takes, and the check of a call's arguments against its function's annotations."""

import inspect
import json
from collections.abc import Callable
from functools import cache
from typing import Any, get_type_hints

import msgspec

from shellsplat.core.errors import ShellsplatError

RequestId = int | str | None


class Request(msgspec.Struct, forbid_unknown_fields=True):
    call: str
    id: RequestId = None
    arguments: dict[str, object] = {}


class Cancel(msgspec.Struct, forbid_unknown_fields=True):
    cancel: RequestId


class Malformed(msgspec.Struct):
    """A line that is neither. It keeps its id if it has one, since its sender waits for an answer."""

    id: RequestId
    error: str


def parse(line: str) -> Request | Cancel | Malformed:
    try:
        message = json.loads(line)  # which, unlike msgspec, reads the NaN that Python's own encoder writes
    except (ValueError, RecursionError):
        return Malformed(None, f"a request must be JSON, not {line.strip()[:40]!r}")
    fields = message if isinstance(message, dict) else {}
    try:
        return msgspec.convert(message, Cancel) if "cancel" in fields else msgspec.convert(message, Request)
    except msgspec.ValidationError as error:
        request_id = fields.get("id")
        return Malformed(request_id if isinstance(request_id, int | str) else None, f"bad request: {error}")


def invoke(function: Callable[..., Any], arguments: dict[str, object]) -> Any:
    """Calls `function` with the arguments converted to its annotated types. A mismatch is refused by the field's name.

    Nested arguments are `msgspec.Struct` types or dataclasses.
    """
    schema = _schema(function)
    try:
        checked = msgspec.convert(arguments, schema)
    except msgspec.ValidationError as error:
        raise ShellsplatError(f"bad request for {function.__name__}: {error}") from error
    return function(**msgspec.structs.asdict(checked))


@cache
def _schema(function: Callable[..., Any]) -> type[msgspec.Struct]:
    hints = get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters.values()
    fields = []
    for parameter in parameters:
        default = msgspec.NODEFAULT if parameter.default is parameter.empty else parameter.default
        fields.append((parameter.name, hints[parameter.name], default))
    return msgspec.defstruct(function.__name__, fields, kw_only=True, forbid_unknown_fields=True)
