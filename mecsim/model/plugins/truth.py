"""What the nodes cannot know, for an observer to mark its own work with."""

from typing import TYPE_CHECKING, Protocol

from numpy.typing import ArrayLike

from mecsim.model.jit.arrays import Floats, Integers

if TYPE_CHECKING:
    from mecsim.model.plugins.uploads import Uploads


class Truth(Protocol):
    """An observer may guess from it only what it is said to know.

    All from `uploads` on are of the slots that `observe` has just been given.
    """

    @property
    def homes(self) -> Floats | None:
        """As `context.homes`."""

    @property
    def profiles(self) -> Floats:
        """As `context.profiles`."""

    def devices(self, pseudonyms: ArrayLike) -> Integers:
        """The device behind each."""

    def births(self, pseudonyms: ArrayLike) -> Integers:
        """The slot in which each was issued, which is below 0 for one of the warm-up."""

    @property
    def uploads(self) -> "Uploads":
        """As a list, with each device's number in place of its pseudonyms."""

    def nodes(self, slot: ArrayLike, device: ArrayLike) -> Integers:
        """The node that each is attached to, or -1 while it is absent."""

    def attachments(self) -> tuple[Integers, Integers]:
        """The first slot and each later handover step, and those × devices: everybody's node."""

    def best_nodes(self, slot: ArrayLike, device: ArrayLike) -> Integers:
        """In a city: the node in whose cell each truly is, or -1 while it is absent."""

    def positions(self, slot: ArrayLike, device: ArrayLike) -> Floats:
        """Rows of x and y, which are NaN outside a city and while a device is absent."""
