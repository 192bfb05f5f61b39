"""The observer that follows a person home."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from mecsim.errors import InputError
from mecsim.inputs.schema.units import DISTANCE
from mecsim.metrics.following.costs import spacing_of
from mecsim.metrics.following.dossiers import Dossiers, require_room
from mecsim.metrics.following.haunts import Haunts
from mecsim.metrics.following.links import link
from mecsim.metrics.following.stays import StayLog
from mecsim.model.jit.arrays import Integers
from mecsim.model.plugins.bases import Observer
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.pricing.prices import NONE

_ROLL_CALLS = 1000  # the moments at which the truth is taken


@dataclass(kw_only=True)
class Home(Observer):
    """Sees a person once, away from home, and learns the pseudonym that they are using.

    It guesses the other node at which that pseudonym's track spends most time. It takes a silent
    device to be where it was last heard, so a hole in the uploads counts as a stay at its edge.
    If it is told the hole's `radius`, it goes that much further, away from the next longest stay.
    """

    radius: Annotated[float, Field(ge=0), DISTANCE] = 0

    columns: ClassVar = {
        "home_found": Column(
            "Homes found",
            "%",
            "How often `home` finds the node in whose cell a device spends most time, as a mean "
            "over the devices that were ever heard away from it.",
            "home found",
        ),
        "home_error_m": Column(
            "Error of the home found",
            "m",
            "The mean distance from that node to the one that `home` guessed.",
            "home error",
        ),
    }
    takes_lists = honours_pseudonyms = True

    def check_scenario(self, outline: Outline) -> None:
        if not outline.scenario.has_places:
            raise InputError("home needs a city. Set nodes and devices.mobility")
        require_room(outline, "home")

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge, self._dossiers = knowledge, Dossiers(knowledge, "home")
        self._sightings, self._whereabouts = StayLog(), StayLog()
        # One in each stretch of the run, since even steps could fall at one hour of every day.
        calls = (np.arange(_ROLL_CALLS) + knowledge.rng.random(_ROLL_CALLS)) / _ROLL_CALLS
        self._calls = (calls * knowledge.slots).astype(np.int64)

    def observe(self, uploads: Uploads) -> None:
        rows, truth = self._dossiers.add(uploads := uploads.as_list()), self.knowledge.truth
        starts = np.flatnonzero(uploads.first)
        slots, senders = uploads.slot[starts], truth.devices(uploads.pseudonym[starts])
        self._sightings.add(slots, rows[starts], truth.best_nodes(slots, senders))
        everybody = np.arange(self.knowledge.device_count)
        for call in range(*self._calls.searchsorted([uploads.start, uploads.stop])):
            nodes = truth.best_nodes(self._calls[call], everybody)
            self._whereabouts.add(np.full(len(nodes), call), everybody, nodes)

    def result(self) -> Mapping[str, Any]:
        known, files = self.knowledge, self._dossiers.closed()
        tracks, sites = link(files, known).track, known.sites
        homes = Haunts(self._whereabouts.stays(), _ROLL_CALLS, known.device_count).ranked(0)
        _, rows, seen_at = self._sightings.stays()
        seen = files.places[rows]
        people = known.truth.devices(files.dossiers["pseudonym"][seen])
        away = (seen_at != homes[people]) & (seen_at != NONE) & (homes[people] != NONE)
        if not away.any():
            return dict.fromkeys(self.columns, math.nan)
        stays = files.stays._replace(holder=tracks[files.stays.holder])
        haunts, people = Haunts(stays, known.slots, known.device_count), people[away]
        guesses = self._guesses(haunts, tracks[seen[away]], seen_at[away])
        # Each of a person's stays away from home is as likely to be the sighting.
        weights = 1 / np.bincount(people)[people]
        errors = np.linalg.norm(sites[guesses] - sites[homes[people]], axis=1)
        return {
            "home_found": np.average(guesses == homes[people], weights=weights),
            "home_error_m": np.average(errors, weights=weights),
        }

    def _guesses(self, haunts: Haunts, tracks: Integers, seen_at: Integers) -> Integers:
        """For each sighting, whose own node is known not to be the home."""
        from scipy.spatial import KDTree

        tree = KDTree(sites := self.knowledge.sites)
        if self.radius:
            centres = haunts.behind_holes(sites, self.radius, spacing_of(sites))
            first, second = np.transpose(tree.query(centres, 2)[1])
        else:
            first, second = haunts.ranked(0), haunts.ranked(1)
            second = np.where(second == NONE, np.ravel(tree.query(sites[first], [2])[1]), second)
        return np.asarray(np.where(first[tracks] == seen_at, second[tracks], first[tracks]))
