"""A violation that the simulator recorded, with the phrases that its finding is made of."""

from typing import Any

from gpuadd._device_model.launch import Launch, Violation
from gpuadd._diagnostics.findings import Finding, on_line
from gpuadd._display.tables import format_count


class Case:
    def __init__(self, launch: Launch, violation: Violation) -> None:
        self.launch, self.violation = launch, violation
        self.configuration = launch.configuration
        self.array = launch.array_at(violation.site)
        self.name = self.array.name if self.array else ""
        self.verb = "write" if violation.site.is_write else "read"
        self.first = self.configuration.name(violation.thread)
        self.other = self.configuration.name(violation.other_thread)
        self.other_line = launch.source_map.name(violation.other_location)
        # The PTX does not say how large a struct is, so an array of structs is counted in values of
        # the size that was accessed.
        self.holds_structs = self.array is not None and self.array.holds_structs
        self.noun = f"{violation.bytes}-byte value" if self.holds_structs else "element"
        self.elements = f"{format_count(violation.elements, self.noun)} of {self.name}"
        index, can_be_indexed = violation.element, " " not in self.name and not self.holds_structs
        self.element = f"{self.name}[{index}]" if can_be_indexed else f"index {index}"

    def threads(self, verb: str) -> str:
        """Returns a phrase such as "1 thread writes" or "2 threads write"."""
        count = self.violation.threads
        return f"1 thread {verb}s" if count == 1 else f"{count:,} threads {verb}"

    def the_first(self, detail: str = "") -> str:
        """A note that names the first of the threads."""
        return f"{'It' if self.violation.threads == 1 else 'The first'} is {self.first}{detail}."

    def beside(self, cause: str, is_write: bool) -> Violation | None:
        """Finds another violation on the same line and array."""
        site = self.violation.site._replace(is_write=is_write)
        return next((x for x in self.launch.violations if (x.cause, x.site) == (cause, site)), None)

    def error(self, kind: str, fact: str, *notes: str, **fields: Any) -> Finding:
        """Makes the finding. `fields` add to, or replace, those that the violation gives."""
        violation, array = self.violation, self.array
        block, thread = self.configuration.locate(violation.thread)
        is_access = array is not None or violation.cause in ("OUT_OF_BOUNDS", "HOST_ADDRESS")
        known = {
            "error": True,
            "access": self.verb if is_access else None,
            "argument": array.argument if array else None,
            "array": self.name or None,
            **on_line(self.launch.source_map, violation.site.location),
            "threads": violation.threads,
            "elements": violation.elements or None,
            "block": block,
            "thread": thread,
            "index": violation.element if array else None,
        }
        return Finding(kind=kind, fact=fact, notes=notes, **known | fields)

    def advice(self, kind: str, fact: str, *notes: str, **fields: Any) -> Finding:
        return self.error(kind, fact, *notes, error=False, **fields)
