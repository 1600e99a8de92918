"""The canvas of the pictures that show one warp's request."""

from gpuadd._device_model.launch import Launch, Request
from gpuadd._diagnostics.layout import find_layout
from gpuadd._display.canvas import Canvas, shorten
from gpuadd._hardware.indexing import WARP_THREADS


class WarpPicture(Canvas):
    """The picture marks the units of `unit_bytes` that the lanes use."""

    def __init__(self, launch: Launch, request: Request, unit_bytes: int) -> None:
        super().__init__()
        array = launch.array_at(request.site)
        assert array
        self.launch, self.request, self.array = launch, request, array
        self.layout = find_layout(launch, request.site)
        self.name = (self.layout or array).name
        self.verb = "write" if request.site.is_write else "read"
        self.lanes_at: dict[int, list[int]] = {}  # by each unit's offset, from the lowest up
        for lane, offset in sorted(request.offsets.items(), key=lambda item: item[1]):
            self.lanes_at.setdefault(offset - offset % unit_bytes, []).append(lane)

    def introduce(self, cost: str) -> str:
        """Draws the title, and says which warp and which line it is. Returns the title."""
        configuration, source_map = self.launch.configuration, self.launch.source_map
        title = f"A warp's {self.verb} of {self.name} in {self.launch.title}: {cost}"
        self.heading(title)
        if (location := self.request.site.location).line:
            code = f"{source_map.name(location)}:  {source_map.text(location)}"
            self.line(shorten(code, 102), "code")
        first = self.request.first_thread
        warp = first % configuration.block_threads // WARP_THREADS
        self.line(f"This is warp {warp}, whose lane 0 is {configuration.name(first)}.", "faint")
        self.y += 4
        return title

    def spell(self, offset: int) -> str:
        """The element at an offset, such as "tile[1][0]", or "p[3].x" in an array of vectors."""
        if self.layout:
            return self.layout.spell(offset, names_x=True)
        itemsize = self.array.allocation.itemsize if self.array.allocation else 0
        return f"{self.name}[{offset // (itemsize or self.request.bytes)}]"

    def label_lanes(self, x: float, y: float, offset: int, box: str = "even") -> None:
        lowest, *others = self.lanes_at[offset]
        self.label(x, y, f"{lowest}+" if others else str(lowest), box, "small")

    def explain_labels(self, what: str) -> None:
        is_shared = len(self.lanes_at) < len(self.request.offsets)
        plus = " A + means that other lanes use it too." if is_shared else ""
        self.line(f"The number on {what} is the lane that {self.verb}s it.{plus}", "faint")
