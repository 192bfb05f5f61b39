"""An observer that finds a home by the hole which a geofence leaves in a device's uploads.

mecsim run scenarios/commuters.yaml --set "metrics=[home, examples/holes.py:Holes]"
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import mecsim


@dataclass
class Holes(mecsim.Observer):
    """A long silence is a stay inside the fence, so the nodes at its two ends are near home.

    People head for the fence from work, where they are heard most, so home lies `radius` beyond.
    It follows each device through the whole run, as any node can while pseudonyms never change.
    """

    radius: float = 200  # of the fence, in metres
    silence: mecsim.Seconds = "10 min"

    takes_lists = True
    columns: ClassVar = {
        "hole_found": mecsim.Column("Home's node found by the hole", "%"),
        "hole_error_m": mecsim.Column("Distance from that guess to the home", "m"),
    }

    def check_scenario(self, outline):
        if not outline.has_homes:
            raise mecsim.InputError("no device has a home to find. Set devices.mobility: commute")

    def setup(self, knowledge):
        self.knowledge, devices = knowledge, knowledge.device_count
        self.long = self.silence / knowledge.slot
        self.last_slot, self.last_node = np.zeros(devices), np.full(devices, -1)
        # How often each node heard each device, and how often that was next to a long silence.
        self.heard, self.edges = np.zeros((2, devices, len(knowledge.sites)))

    def observe(self, uploads):
        order = np.argsort(uploads.pseudonym, kind="stable")
        device, slot, node = uploads.pseudonym[order], uploads.slot[order], uploads.node[order]
        first = np.diff(device, prepend=-1) > 0
        slot_before = np.where(first, self.last_slot[device], np.roll(slot, 1))
        node_before = np.where(first, self.last_node[device], np.roll(node, 1))
        hole = slot - slot_before > self.long
        np.add.at(self.heard, (device, node), 1)
        self.note(device[hole], node[hole])
        self.note(device[hole], node_before[hole])
        self.last_slot[device], self.last_node[device] = slot, node

    def note(self, devices, nodes):
        np.add.at(self.edges, (devices[nodes >= 0], nodes[nodes >= 0]), 1)

    def result(self):
        silent = np.flatnonzero(self.knowledge.slots - self.last_slot > self.long)
        self.note(silent, self.last_node[silent])
        sites, homes = self.knowledge.sites, self.knowledge.truth.homes
        work = self.heard.argmax(axis=1)
        weights = self.edges + 1e-9  # with no hole, it starts from the middle of the city
        weights[np.arange(len(work)), work] *= 1e-3  # the way from there was not heard
        fence = weights @ sites / weights.sum(axis=1, keepdims=True)
        onwards = fence - sites[work]
        guesses = fence + self.radius * onwards / np.linalg.norm(onwards, axis=1)[:, None].clip(1)
        has_home = ~np.isnan(homes[:, 0])
        guesses, homes = guesses[has_home], homes[has_home]
        guessed, true = (
            np.linalg.norm(places[:, None] - sites, axis=2).argmin(axis=1)
            for places in (guesses, homes)
        )
        errors = np.linalg.norm(guesses - homes, axis=1)
        return {"hole_found": np.mean(guessed == true), "hole_error_m": errors.mean()}
