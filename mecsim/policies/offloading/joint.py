"""A central scheduler for each node's band and cores."""

from dataclasses import dataclass

import numpy as np

from mecsim.errors import InputError
from mecsim.inputs.schema.units import Positive
from mecsim.model.jit.arrays import Floats, Integers, Records
from mecsim.model.plugins.bases import Policy
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window
from mecsim.model.radio import link_rate
from mecsim.policies.blind_spots import warn_of_blind_spots, warn_of_longer_deadlines
from mecsim.policies.offloading.band_auction import BID, allocate
from mecsim.policies.offloading.simple import require_one_slot_tasks


@dataclass(kw_only=True)
class Joint(Policy):
    """Chooses who uploads, and on how much of the band, for the least total cost."""

    load: Positive = 1  # the share of a node's cycles in a slot that it may fill

    takes_graphs = False

    def check_scenario(self, outline: Outline) -> None:
        scenario = outline.scenario
        if scenario.channel.sharing != "active":
            raise InputError(
                "joint divides the band among the senders. Set channel.sharing: active"
            )
        require_one_slot_tasks(outline, "joint")
        if scenario.devices.have_modems or scenario.channel.min_snr or scenario.channel.max_snr:
            raise InputError(
                "joint prices the band for a radio that can send at once and at any rate. "
                "Remove devices.modem, channel.min_snr and channel.max_snr, or use another policy"
            )
        if scenario.routing.use != "attached" and (scenario.nodes or scenario.cloud):
            raise InputError(
                "joint runs each job at the node that hears it, so it cannot follow this routing. "
                "Set routing: attached, or use another policy"
            )
        warn_of_blind_spots(outline, "joint", "latency", "interference")

    def setup(self, context: Context) -> None:
        self._devices = np.arange(context.device_count)
        self.changed(context)

    def changed(self, context: Context) -> None:
        self._context = context

    def decide(self, window: Window) -> Decision:
        warn_of_longer_deadlines(window, self._context)
        context = self._context
        # Both options end at the deadline, so latency only counts against dropping.
        dropping = context.drop_cost[self._devices, window.type[0]]
        dropping = dropping - context.latency_weight * window.deadline[0]
        local, offload = window.local_energy[0], window.offload_energy[0]
        staying = np.minimum(local, dropping)
        if context.quality_weight:  # what the upload loses is as if staying cost less
            staying = staying - context.quality_weight * (1 - window.quality[0])
        bidders = np.flatnonzero(offload < staying)
        bids, nodes = self._bids(window, bidders, staying), window.node[0, bidders]
        band, room = np.zeros(context.device_count), self._room(window)
        for node in np.unique(nodes):
            band[bidders[nodes == node]] = allocate(bids[nodes == node], float(room[node]))
        action = np.where(band > 0, OFFLOAD, np.where(local <= dropping, LOCAL, DROP))
        return Decision(action=action, band=band, node=window.node)

    def _bids(self, window: Window, bidders: Integers, staying: Floats) -> Records:
        context, bids = self._context, np.empty(len(bidders), BID)
        airtime, gain = window.airtime[0, bidders], window.gain[0, bidders]
        bids["cycles"] = window.edge_cycles[0, bidders]
        bids["rate"] = (
            link_rate.nats_of(window.size[0, bidders], context.bandwidth[bidders]) / airtime
        )
        bids["scale"] = context.noise_power[bidders] * airtime / gain
        signal = bids["scale"] * link_rate.snr_for_nats(bids["rate"])
        besides_signal = window.offload_energy[0, bidders] - signal
        bids["worth"] = staying[bidders] - besides_signal
        affordable = window.budget[0, bidders] - besides_signal
        bids["most"] = np.minimum(context.max_power[bidders] * airtime, affordable)
        return bids

    def _room(self, window: Window) -> Floats:
        """By node, the cycles that it can serve in a slot after those that it holds."""
        network = self._context.network
        if np.isinf(network.cores).all():
            return network.cores
        seconds = self.load * network.cores * self._context.slot - window.node_backlogs
        return np.maximum(seconds, 0) * network.frequency
