"""The index arithmetic of add_transposed, for Plans that were pickled in formats 1 and 2.

Its blocks run down a band of tiles before they move right. If rows are unaligned, a tile's last
thread is kept for the elements before the row's first aligned address.
"""

from dataclasses import dataclass

from gpuadd._hardware.indexing import Dims
from gpuadd._inspect.geometry import Geometry


@dataclass(frozen=True, kw_only=True)
class TransposedGeometry(Geometry):
    KIND = "transposed"

    band_tiles: int

    @property
    def _tile_vectors(self) -> int:
        return self.block[0] - (self.row_alignment > 1)

    def _thread_at(self, position: Dims, misalignment: int) -> tuple[Dims, Dims]:
        (x, y, _), (width, height, _) = position, self.block
        vector = (misalignment + x) // self.per_thread - (misalignment > 0)
        column, thread_x = divmod(vector, self._tile_vectors) if vector >= 0 else (0, width - 1)
        band, in_band = divmod(y // height, self.band_tiles)
        return (column * self.band_tiles + in_band, band, 0), (thread_x, y % height, 0)

    def first_position(self, block: Dims, thread: Dims) -> Dims | None:
        column, in_band = divmod(block[0], self.band_tiles)
        y = (block[1] * self.band_tiles + in_band) * self.block[1] + thread[1]
        columns, rows, _ = self.extents
        if y >= rows:
            return None
        before = self._row_misalignment(y)
        if thread[0] < self._tile_vectors:
            vector = column * self._tile_vectors + thread[0] + (before > 0)
        else:
            vector = 0 if column == 0 and before else -1
        first = vector * self.per_thread - before
        return (
            (max(first, 0), y, 0) if max(first, 0) < min(first + self.per_thread, columns) else None
        )
