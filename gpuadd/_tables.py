"""Records that show themselves as a table, in a terminal and in a notebook."""

from dataclasses import asdict, dataclass
from typing import Any


def format_bytes(count: int) -> str:
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if count >= size:
            return f"{count / size:,.1f}".removesuffix(".0") + f" {unit} ({count:,} bytes)"
    return f"{count} bytes"


def format_value(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else str(value)


@dataclass(frozen=True, repr=False)
class Table:
    def _title(self) -> str:
        raise NotImplementedError

    def _rows(self) -> list[tuple[str, str]]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Every field, by name."""
        return asdict(self)

    def __repr__(self) -> str:
        rows = self._rows()
        width = max(len(label) for label, _ in rows)
        return "\n".join([self._title(), *(f"  {label:<{width}}  {text}" for label, text in rows)])

    def _repr_html_(self) -> str:
        from html import escape  # noqa: PLC0415 (slow to import, and only notebooks need it)

        left = 'style="text-align: left"'
        body = "".join(
            f"<tr><td {left}>{escape(label)}</td><td {left}>{escape(text)}</td></tr>"
            for label, text in self._rows()
        )
        head = f'<tr><th colspan="2" {left}>{escape(self._title())}</th></tr>'
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
