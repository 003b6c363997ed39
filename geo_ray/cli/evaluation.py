"""What `evaluate` prints below its main figures."""

from collections.abc import Iterable, Sequence
from typing import Any

MOST_REGIONS = 60


def of_tables(figures: dict[str, Any]) -> str:
    parts, against = [], figures.get("against")
    models = [figures, against] if against else [figures]
    if "by_mentions" in figures:
        groups = [{**own["by_mentions"], "1 or more": own["with_mentions"]} for own in models]
        rows = [
            (name, f"{own['n']:,}", *(_percent(one[name]["accuracy"]) for one in groups))
            for name, own in groups[0].items()
        ]
        parts.append(_table(("linked mentions", "posts", "right region", "--against")[: 2 + len(models)], rows))
    if figures["named_regions"]:
        regions = figures["regions"]
        largest = sorted(regions, key=lambda row: -row["n"])[:MOST_REGIONS]
        shares = "precision", "recall", "f_score"
        rows = [
            (row["region"], f"{row['n']:,}", *(_percent(row[name]) for name in shares))
            for row in regions
            if row in largest
        ]
        parts.append(_table(("region", f"{figures['by']}s", "precision", "recall", "F-score"), rows))
        if len(regions) > MOST_REGIONS:
            parts[-1] += f"\n  --json has the other {len(regions) - MOST_REGIONS:,} regions."
    if against:
        name, words = ("accuracy", "in the right region") if figures["named_regions"] else ("acc161", "within 161 km")
        parts.append(
            f"This model places {figures[name]:.1f}% {words}, and the other {against[name]:.1f}%.\n"
            + _sign_test(f"all {figures['by']}s", against["sign_test"])
            + (
                f"\n{_sign_test('posts with mentions', against['with_mentions']['sign_test'])}"
                if "by_mentions" in figures
                else ""
            )
        )
    return "".join(f"\n\n{part}" for part in parts)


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
