"""Sums that people do, on the sample data that comes with matplotlib."""

import numpy as np
import pytest
from support import check

cbook = pytest.importorskip("matplotlib.cbook")
image = pytest.importorskip("matplotlib.image")
pytestmark = pytest.mark.usefixtures("backend")


def sample(name, key):
    with np.load(cbook.get_sample_data(name, asfileobj=False)) as arrays:
        return arrays[key]


def test_an_elevation_map():
    heights = sample("jacksboro_fault_dem.npz", "elevation")
    check(heights[1:-1, 1:-1], heights[2:, 2:])
    check(heights, -heights.mean(axis=0))
    check(heights, 0.3048, launch={"block": (16, 16)})


def test_a_photograph():
    photo = image.imread(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    check(photo, np.array([40, 0, 200], np.uint8))
    check(photo, photo[:, ::-1, ::-1], dtype=np.uint16)
    check(photo, photo, launch={"block": (3, 16, 16)})


def test_a_big_endian_mri_slice():
    with cbook.get_sample_data("s1045.ima.gz") as file:
        scan = np.frombuffer(file.read(), ">u2").reshape(256, 256)
    check(scan, scan.T)
    check(scan, np.float32(-0.5))


def test_fields_of_stock_records():
    prices = sample("goog.npz", "price_data")
    check(prices["high"], prices["low"])
    check(prices["volume"][1:], prices["close"][:-1])
