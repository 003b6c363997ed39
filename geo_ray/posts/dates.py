"""Dates as APIs, databases and spreadsheets write them, to UTC."""

import re
import warnings
from datetime import UTC, datetime, timedelta

import polars as pl

from geo_ray.errors import UsageError

_UTC = pl.Datetime("us", "UTC")
_FORMATS = "%a %b %d %H:%M:%S %z %Y", "%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%d %H:%M:%S%.f%#z"
_FORMATS_IN_UTC = "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d"
_UNIX, _SPREADSHEET = datetime(1970, 1, 1, tzinfo=UTC), datetime(1899, 12, 30, tzinfo=UTC)
# A date that is a number, by its digits: what it counts from, and the milliseconds in each count.
_COUNTED = {5: (_SPREADSHEET, 86_400_000), 10: (_UNIX, 1000), 13: (_UNIX, 1)}


def in_utc(moment: datetime) -> datetime:
    return moment.replace(tzinfo=UTC) if moment.tzinfo is None else moment.astimezone(UTC)


def parse_dates(written: pl.Series, lines: pl.Series, file: str, date_format: str | None) -> pl.Series:
    """Null where a date is missing or unreadable. One with no zone is taken to be in UTC."""
    dates = pl.Series(written.name, dtype=_UTC).extend_constant(None, len(written))
    for layout in () if date_format else (*_FORMATS, *_FORMATS_IN_UTC):
        if dates.null_count() == written.null_count():
            return dates
        found = written.str.to_datetime(layout, time_unit="us", time_zone="UTC", strict=False)
        # These layouts would also take 01-02-20 as the year 1, and years that Python cannot hold.
        dates = dates.fill_null(found.set(~found.dt.year().is_between(1000, 9999), None))
    left = pl.DataFrame([written, lines]).filter(dates.is_null()).drop_nulls().unique(written.name, maintain_order=True)
    parsed = {text: _parse(text, f"{file}, line {line:,}", date_format) for text, line in left.rows()}
    return dates.fill_null(written.replace_strict(parsed, default=None, return_dtype=_UTC)) if parsed else dates


def _parse(text: str, where: str, date_format: str | None) -> datetime | None:
    from dateutil.parser import parse

    try:
        if date_format:
            return in_utc(datetime.strptime(text, date_format))
        number = re.fullmatch(r"(\d+)(\.\d*)?", text)
        if number and len(number[1]) in _COUNTED:
            epoch, unit = _COUNTED[len(number[1])]
            return epoch + timedelta(milliseconds=round(float(text) * unit))
        # Two defaults show up a date with a part missing. An unknown zone, such as CST, only warns.
        with warnings.catch_warnings(action="error"):
            first, second = (parse(text, default=datetime(2000 + day, day, day)) for day in (1, 2))
            day_first = first if text[:4].isdigit() else parse(text, dayfirst=True)
    except (ValueError, OverflowError, Warning):
        return None
    if first == second != day_first:
        raise UsageError(
            f"{where}: the date {text} could have the day or the month first. Say which, as in "
            "--set 'input.date_format=%d/%m/%Y %H:%M', or write dates as 2020-12-31."
        )
    return in_utc(first) if first == second else None
