"""Records that show themselves as a table, in a terminal and in a notebook."""

from dataclasses import dataclass, fields
from decimal import Decimal
from typing import Any

from gpuadd._pickling import Record


def format_bytes(count: int) -> str:
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:,.1f}".removesuffix(".0") + f" {unit} ({count:,} bytes)"
    return f"{count} bytes"


def format_value(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else str(value)


def format_seconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} µs"


def two_digits(number: float) -> str:
    """Rounds to two significant digits, which is as exact as an estimate can claim to be."""
    return f"{Decimal(f'{number:.1e}'):,f}"


def format_estimate(seconds: float) -> str:
    rounded = float(f"{seconds:.2g}")
    units = ("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)
    unit, size = next((x for x in units if rounded >= x[1]), units[-1])
    return f"{two_digits(rounded / size)} {unit}"


def format_rate(rate: float) -> str:
    return f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}"


def format_share(share: float) -> str:
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def format_count(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def join_words(words: list[str]) -> str:
    """Returns a phrase such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _plain(value: Any) -> Any:
    if hasattr(value, "__dataclass_fields__"):
        names = [field.name for field in fields(value) if not field.name.startswith("_")]
        return {name: _plain(getattr(value, name)) for name in names}
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value


@dataclass(frozen=True, repr=False, eq=False)
class Table(Record):
    """A subclass gives its title and its rows, each of which is a label and a text."""

    def _title(self) -> str:
        raise NotImplementedError

    def _rows(self) -> list[tuple[str, str]]:
        raise NotImplementedError

    def _figures(self) -> list[tuple[str, ...]]:
        """A second table, if there is one: a header, and rows of a label and numbers."""
        return []

    def _picture_html(self) -> str:
        return ""

    def to_dict(self) -> dict[str, Any]:
        """Every field, by name."""
        plain: dict[str, Any] = _plain(self)
        return plain

    def __repr__(self) -> str:
        rows, figures = self._rows(), self._figures()
        width = max((len(label) for label, _ in rows), default=0)
        lines = [self._title(), *(f"  {label:<{width}}  {text}" for label, text in rows)]
        if figures:
            width, *widths = (max(map(len, column)) for column in zip(*figures, strict=True))
            if rows:
                lines.append("")
            for label, *cells in figures:
                padded = map(str.rjust, cells, widths)
                lines.append("  ".join(["", label.ljust(width), *padded]).rstrip())
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from html import escape  # noqa: PLC0415 (slow to import, and only notebooks need it)

        def row(tag: str, cells: tuple[str, ...], side: str = "left", span: int = 1) -> str:
            parts = (
                f'<{tag} colspan="{span}" style="text-align: {side if i else "left"}">'
                f"{escape(cell)}</{tag}>"
                for i, cell in enumerate(cells)
            )
            return f"<tr>{''.join(parts)}</tr>"

        def table(head: str, rows: list[Any], side: str) -> str:
            body = "".join(row("td", cells, side) for cells in rows)
            return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"

        html = table(row("th", (self._title(),), span=2), self._rows(), "left")
        html += self._picture_html()
        if figures := self._figures():
            numbers = table(row("th", figures[0], "right"), figures[1:], "right")
            folded = f"<details><summary>All {len(figures) - 1} rows</summary>{numbers}</details>"
            html += numbers if len(figures) <= 16 else folded
        return html
