"""Find the records in JSON, however it is laid out: one to a line, in arrays, indented, or one after another."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

import numpy as np
from pydantic_core import from_json

from geo_ray.arrays import kernel
from geo_ray.posts.formats.json_values import decode_records
from geo_ray.posts.limits import DEEPEST_NESTING, LONGEST_LINE, TOO_DEEP, TOO_LONG
from geo_ray.posts.lines import Lines, cut_at, line_ends, whole_lines
from geo_ray.posts.splits import HEAD_BYTES, Split
from geo_ray.posts.tally import Tally

SAMPLE_RECORDS = 200
# Twitter's personal archives are scripts, which assign an array.
SCRIPT = re.compile(rb"\s*[A-Za-z_][\w.]* *= *(?=\[)")
_ARRAY = re.compile(rb"\s*\[[\s\[]*[{\]]")
_QUOTE, _BACKSLASH, _NEWLINE, _SPACE, _COMMA, _SEMICOLON, _OPEN, _CLOSE = b'"\\\n ,;{}'
_SQUARE = ord("{") - ord("[")  # the bit that a square bracket lacks
# What the scan carries from one chunk to the next.
_DEPTH, _ARRAYS, _IN_STRING, _IS_ESCAPED, _DEEPEST = range(5)
_BLANK, _FINE, _DEEP = range(3)


def records_of(split: Split, encoding: str, tally: Tally) -> Iterator[Lines]:
    chunks = split.chunks(encoding, tally)
    first = next(chunks)
    in_lines = split.end is not None or is_in_lines(first[:HEAD_BYTES])
    chunks = chain([first if in_lines else _without_script(first)], chunks)
    del first
    found = (within_limits(own, tally) for own in (whole_lines if in_lines else _documents)(chunks, tally))
    return filter(len, found)


def within_limits(records: Lines, tally: Tally) -> Lines:
    """Without the blank ones, and those that are nested too deep."""
    shapes = _shapes(*records.as_bytes())
    for line in records.numbers[shapes == _DEEP].tolist():
        tally.reject(line, TOO_DEEP)
    return records.where(shapes == _FINE)


def is_in_lines(head: bytes) -> bool:
    if _ARRAY.match(head) or SCRIPT.match(head):
        return False
    if any(record for _, record in _sample(head, in_lines=True, unindented=True)):
        return True
    # The first record may be longer than the head.
    return b"\n" not in head.strip() and len(_scan(np.frombuffer(head, np.uint8), np.zeros(5, np.int64))[0]) < 2


def sample_records(head: bytes) -> list[dict]:
    """The first few or, if none ends within the head, as much as there is of the first."""
    head = _without_script(head)
    in_lines = is_in_lines(head)
    whole = [record for _, record in _sample(head, in_lines) if record]
    # Cells of a CSV may hold JSON. A file of JSON may start in the middle of a line.
    if not head.lstrip().startswith((b"{", b"[")):
        return whole if in_lines and len(whole) >= min(head.count(b"\n"), SAMPLE_RECORDS) / 2 else []
    if whole:
        return whole
    with suppress(ValueError):
        start = from_json(head.lstrip(b"[ \t\r\n"), allow_partial=True)
        return [start] if start and isinstance(start, dict) else []
    return []


def _sample(head: bytes, in_lines: bool, unindented: bool = False) -> Iterator[tuple[int, dict]]:
    tally = Tally("")
    for found in (whole_lines if in_lines else _documents)([head], tally):
        first = within_limits(found.first(SAMPLE_RECORDS), tally)
        if unindented:
            first = first.where(np.array([text[:1] == b"{" for _, text in first.numbered()], bool))
        yield from decode_records(first, tally)


def _without_script(data: bytes) -> bytes:
    return b"\n" * found[0].count(b"\n") + data[found.end() :] if (found := SCRIPT.match(data)) else data


def _documents(chunks: Iterable[bytes], tally: Tally) -> Iterator[Lines]:
    """The objects that lie in no other, each as one line. One that is too long is never held whole."""
    state, count, last_stray = np.zeros(5, np.int64), 0, 0
    # The object that is still open: its line, and its text, unless that is past the limit.
    line, rest = 0, b""
    for chunk in chunks:
        was_open, ends = state[_DEPTH] > 0, line_ends(chunk)
        bounds, strays = _scan(np.frombuffer(chunk, np.uint8), state)
        numbers, stray_lines = (tally.lines + 1 + np.searchsorted(ends, at, "right") for at in (bounds, strays))
        tally.lines += len(ends)
        for stray in np.unique(stray_lines[stray_lines > last_stray]).tolist():
            tally.reject(last_stray := stray, "not valid JSON, or not an object")

        data, bounds = b"".join([rest, chunk.replace(b"\n", b" ")]), bounds + len(rest)
        if was_open:
            bounds, numbers = np.concatenate([[0], bounds]), np.concatenate([[line], numbers])
        lengths = np.diff(bounds, append=len(data))[::2]
        is_sound = lengths <= LONGEST_LINE
        for number in numbers[::2][~is_sound].tolist():
            tally.reject(number, TOO_LONG)
        if was_open and not rest:
            is_sound[0] = False
        whole = len(bounds) // 2
        line, rest = (numbers[-1], data[bounds[-1] :] if is_sound[-1] else b"") if len(bounds) % 2 else (0, b"")
        if whole:
            texts = cut_at(data, bounds).take(np.arange(whole) * 2)
            yield Lines(numbers[: 2 * whole : 2], count + 1 + np.arange(whole), texts).where(is_sound[:whole])
            count += whole
    if (state[_DEPTH] or state[_ARRAYS]) and not tally.damage:
        tally.damage = f"never closes what opens {f'on line {line:,}' if line else 'it'}: it may have been cut short."


@kernel
def _scan(data: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the outermost objects start and end, in turn, and where something else first stands between them."""
    depth, arrays, in_string, is_escaped, deepest = state
    bounds, strays, has_strayed = [0][:0], [0][:0], False
    for at, byte in enumerate(data):
        if is_escaped:
            is_escaped = False
        elif in_string:
            # No string holds a line's end, so a lost quote spoils one line and not the rest.
            is_escaped, in_string = byte == _BACKSLASH, byte != _QUOTE and byte != _NEWLINE
        elif byte | _SQUARE == _OPEN:
            if not depth and byte == _OPEN:
                bounds.append(at)
            if depth or byte == _OPEN:
                depth += 1
            else:
                arrays += 1
            deepest, has_strayed = max(deepest, depth + arrays), False
        elif byte | _SQUARE == _CLOSE and depth:
            depth -= 1
            if not depth:
                bounds.append(at + 1)
        elif byte | _SQUARE == _CLOSE and byte != _CLOSE and arrays:
            arrays -= 1
        else:
            in_string = byte == _QUOTE
            if not (depth or has_strayed or byte <= _SPACE or byte in (_COMMA, _SEMICOLON)):
                strays.append(at)
                has_strayed = True
    state[_DEPTH], state[_ARRAYS], state[_IN_STRING] = depth, arrays, in_string
    state[_IS_ESCAPED], state[_DEEPEST] = is_escaped, deepest
    return np.array(bounds, np.int64), np.array(strays, np.int64)


@kernel
def _shapes(offsets: np.ndarray, data: np.ndarray) -> np.ndarray:
    shapes = np.full(len(offsets) - 1, _FINE, np.int8)
    for number in range(len(shapes)):
        text, brackets, highest = data[offsets[number] : offsets[number + 1]], np.int32(0), np.uint8(0)
        for at in range(len(text)):
            brackets += np.int32(np.uint8(text[at] | _SQUARE) == np.uint8(_OPEN))
            highest = max(highest, text[at])
        if highest <= _SPACE:
            shapes[number] = _BLANK
        # Counting is many times quicker than scanning, and clears nearly every record.
        elif brackets > DEEPEST_NESTING:
            state = np.zeros(5, np.int64)
            _scan(text, state)
            shapes[number] = _DEEP if state[_DEEPEST] > DEEPEST_NESTING else _FINE
    return shapes
