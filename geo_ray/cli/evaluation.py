"""What `evaluate` prints below its main figures."""

from collections.abc import Iterable, Sequence
from typing import Any

MOST_REGIONS = 60


def of_tables(figures: dict[str, Any]) -> str:
    tables = {"by_mentions": _by_mentions, "named_regions": _by_region, "against": _against}
    return "".join(f"\n\n{table(figures)}" for key, table in tables.items() if figures.get(key))


def _by_mentions(figures: dict[str, Any]) -> str:
    models = filter(None, (figures, figures.get("against")))
    groups = [{**own["by_mentions"], "1 or more": own["with_mentions"]} for own in models]
    rows = [
        (name, f"{own['n']:,}", *(_percent(one[name]["accuracy"]) for one in groups)) for name, own in groups[0].items()
    ]
    return _table(("linked mentions", "posts", "right region", "--against")[: 2 + len(groups)], rows)


def _by_region(figures: dict[str, Any]) -> str:
    regions, shares = sorted(figures["regions"], key=lambda row: -row["n"]), ("precision", "recall", "f_score")
    rows = [(row["region"], f"{row['n']:,}", *(_percent(row[name]) for name in shares)) for row in regions]
    rest = f"\n  --json has the other {len(rows) - MOST_REGIONS:,} regions." if len(rows) > MOST_REGIONS else ""
    return _table(("region", f"{figures['by']}s", "precision", "recall", "F-score"), rows[:MOST_REGIONS]) + rest


def _against(figures: dict[str, Any]) -> str:
    other = figures["against"]
    name, words = ("accuracy", "in the right region") if figures["named_regions"] else ("acc161", "within 161 km")
    lines = [
        f"This model places {figures[name]:.1f}% {words}, and the other {other[name]:.1f}%.",
        _sign_test(f"all {figures['by']}s", other["sign_test"]),
    ]
    if "with_mentions" in other:
        lines.append(_sign_test("posts with mentions", other["with_mentions"]["sign_test"]))
    return "\n".join(lines)


def _sign_test(which: str, test: dict[str, Any]) -> str:
    return (
        f"  Sign test on {which}: only this one is right on {test['wins']:,}, "
        f"only the other on {test['losses']:,}; p = {test['p_value']:.2g}."
    )


def _percent(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}%"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    from rich.cells import set_cell_size

    def line(name: str, *cells: str) -> str:
        shown = "".join(letter if letter.isprintable() else " " for letter in name)
        return f"  {set_cell_size(shown, 22)}" + "".join(f"{cell:>14}" for cell in cells)

    return "\n".join(line(*row) for row in (header, *rows))
