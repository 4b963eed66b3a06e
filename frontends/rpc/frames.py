"""From bytes to requests, and from answers to bytes: one JSON object a line, of bounded size."""

import codecs
import json
from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn, cast

from ...domain import codec, limits
from ...domain.errors import CohorteError
from ...domain.text import one_line
from ...workflows.calling.params import Invalid

Id = str | int

_ADVICE = 'Send one object a line, in UTF-8: {"jsonrpc": "2.0", "id": 1, "method": "…", "params": {…}}.'
_NUMBERS = {"PROTOCOL_INVALID": -32602, "USAGE_ERROR": -32602, "NOT_FOUND": -32601}
_DOMAIN_ERROR = -32000


class Request(NamedTuple):
    id: Id
    method: str
    params: dict[str, Any]


class Malformed(Invalid):
    def __init__(self, problem: str, to: Id | None = None) -> None:
        super().__init__(problem, _ADVICE)
        self.to = to


class Splitter:
    """Holds at most one frame. Of a longer line it gives None, at once, and skips the rest."""

    def __init__(self) -> None:
        self._pending, self._skipping = bytearray(), False

    def feed(self, chunk: bytes) -> Iterator[bytes | None]:
        """An empty chunk is the end of input, which also ends a line."""
        *whole, rest = (chunk or b"\n").split(b"\n")
        for part in whole:
            yield from self._add(part)
            line, self._pending, self._skipping = bytes(self._pending), bytearray(), False
            if line.strip():
                yield line
        yield from self._add(rest)

    def _add(self, part: bytes) -> Iterator[None]:
        if not self._skipping:
            self._pending += part
            if len(self._pending) > limits.FRAME_BYTES:
                self._pending, self._skipping = bytearray(), True
                yield None


def parse(line: bytes | None) -> Request:
    frame = _decoded(line)
    to = frame.get("id")
    if not isinstance(to, str | int) or isinstance(to, bool) or len(str(to)) > limits.REQUEST_ID_CHARACTERS:
        raise Malformed(f"A request needs an `id`: an integer, or up to {limits.REQUEST_ID_CHARACTERS:,} characters.")
    method, params = frame.get("method"), frame.get("params", {})
    if frame.get("jsonrpc") != "2.0":
        raise Malformed('`jsonrpc` must be "2.0".', to)
    if not isinstance(method, str) or not isinstance(params, dict):
        raise Malformed("`method` must be a string, and `params` an object.", to)
    if unknown := frame.keys() - {"jsonrpc", "id", "method", "params"}:
        raise Malformed(f"A request has no key `{one_line(min(unknown), 80)}`.", to)
    if _is_too_deep(frame):
        raise _too_deep(to)
    return Request(to, method, cast(dict[str, Any], params))


def result(to: Id, value: object, largest: int = limits.FRAME_BYTES) -> bytes:
    if len(frame := _frame(id=to, result=value)) > largest:
        raise CohorteError(
            f"The result has {len(frame):,} bytes, and a frame at most {largest:,}.",
            "Ask for less, or use the command line.",
            code="OUTPUT_INVALID",
            impact="The call was carried out.",
        )
    return frame


def failure(to: Id | None, error: CohorteError, **more: object) -> bytes:
    def frame(record: dict[str, object]) -> bytes:
        number = _NUMBERS.get(error.code, _DOMAIN_ERROR)
        return _frame(id=to, error={"code": number, "message": record["message"], "data": record | more})

    if len(whole := frame(error.record())) <= limits.FRAME_BYTES:
        return whole
    clipped = {name: text[:4000] for name, text in error.record().items() if isinstance(text, str)}
    return frame(error.record() | clipped | {"details": dict[str, object]()})


def notification(method: str, params: object) -> bytes:
    return _frame(method=method, params=params)


def _frame(**content: object) -> bytes:
    return codec.dumps({"jsonrpc": "2.0", **content}).encode() + b"\n"


def _decoded(line: bytes | None) -> dict[str, Any]:
    if line is None:
        raise Malformed(f"The frame is over the limit of {limits.FRAME_BYTES:,} bytes.")
    if b"\0" in line or line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Malformed("The frame is not text in UTF-8. It may be UTF-16.")
    try:
        frame = json.loads(line.decode("utf-8-sig"), parse_constant=_no_constant)
    except UnicodeDecodeError:
        raise Malformed("The frame is not UTF-8.") from None
    except RecursionError:
        raise _too_deep(None) from None
    except ValueError as error:
        raise Malformed(f"The frame is not JSON: {one_line(str(error), 120)}.") from None
    if not isinstance(frame, dict):
        raise Malformed("A frame must be one object. There are no batches.")
    return cast(dict[str, Any], frame)


def _no_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is no number")


def _too_deep(to: Id | None) -> Malformed:
    return Malformed(f"The frame is nested more than {limits.FRAME_DEPTH} deep.", to)


def _is_too_deep(frame: dict[str, Any]) -> bool:
    level: list[Any] = [frame]
    for _ in range(limits.FRAME_DEPTH):
        inner = (item for each in level for item in (each.values() if type(each) is dict else each))  # pyright: ignore
        if not (level := [item for item in inner if type(item) in (dict, list)]):  # pyright: ignore
            return False
    return True
