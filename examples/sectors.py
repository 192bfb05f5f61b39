"""A propagation with sector antennas and users indoors, as in 3GPP TR 38.901, section 7.8.1.

List each site three times under `nodes`, and set `channel.propagation` to `sectors.py:Macro` or
`sectors.py:Micro`. calibration.py does so.
"""

from dataclasses import replace

import numpy as np

import mecsim

BEARINGS = np.array([30, 150, 270])  # degrees anticlockwise from east
ELEMENTS, TILT = 10, 12  # one above the other, half a wavelength apart, and degrees down


class SectorsAndWalls:
    """What is added to either urban model. It draws each device's building and floor."""

    candidates = 57  # the sectors of 19 sites

    def setup(self, scene):
        super().setup(scene)
        rng, count = scene.rng, len(scene.height)
        self.masts = np.arange(len(scene.sites)) // 3 * 3
        self.indoors = rng.random(count) < 0.8
        floors_up = rng.integers(rng.integers(4, 9, count))
        self.height = scene.height + 3 * floors_up * self.indoors
        self.depth = rng.uniform(0, 25, (2, count)).min(axis=0) * self.indoors
        ghz = self.carrier / 1e9
        concrete = 5 + 4 * ghz
        plain = rng.normal(wall_loss(0.3, 2 + 0.2 * ghz, concrete), 4.4, count)
        coated = rng.normal(wall_loss(0.7, 23 + 0.3 * ghz, concrete), 6.5, count)
        wall = np.where(rng.random(count) < 0.5, plain, coated)
        self.building_loss = (wall + 0.5 * self.depth) * self.indoors

    def mean_gain(self, links):
        links = self.upstairs(links)
        decibels = antenna_gain(links) - self.building_loss[links.device]
        return super().mean_gain(links) * 10 ** (decibels / 10)

    def shadowing(self, links):
        sigma, distance = super().shadowing(self.upstairs(links))
        indoors = self.indoors[links.device]
        return np.where(indoors, 7, sigma), np.where(indoors, 7, distance)

    def chance_of_sight(self, links):
        """Only the part of the way that is outdoors counts."""
        outdoors = np.maximum(links.ground_distance - self.depth[links.device], 0)
        return super().chance_of_sight(replace(links, east=outdoors, north=0 * outdoors))

    def upstairs(self, links):
        return replace(links, height=self.height[links.device])


class Macro(SectorsAndWalls, mecsim.Uma):
    pass


class Micro(SectorsAndWalls, mecsim.Umi):
    pass


def wall_loss(glass_share, glass, concrete):
    through = glass_share * 10 ** (-glass / 10) + (1 - glass_share) * 10 ** (-concrete / 10)
    return 5 - 10 * np.log10(through)


def antenna_gain(links):
    """In dBi: one element's pattern, and the gain of the column of them."""
    bearing = np.degrees(np.arctan2(links.north, links.east))
    aside = (bearing - BEARINGS[links.node % 3] + 180) % 360 - 180
    down = np.degrees(np.arctan2(links.node_height - links.height, links.ground_distance))
    element = 8 - np.minimum(12 * (aside**2 + down**2) / 65**2, 30)
    half_step = (np.sin(np.radians(down)) - np.sin(np.radians(TILT))) / 2
    column = ELEMENTS * (np.sinc(ELEMENTS * half_step) / np.sinc(half_step)) ** 2
    return element + 10 * np.log10(column)
