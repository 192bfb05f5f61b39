"""The base class of observers that put names to pseudonyms."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property

from mecsim.model.plugins.bases import Observer
from mecsim.model.plugins.uploads import Knowledge
from mecsim.model.plugins.verdicts import (
    Guesses,
    Verdict,
    at_random,
    evenly,
    judge_pseudonyms,
    most_pseudonyms,
)


class NamingObserver(Observer):
    """An observer that only guesses. The engine marks the guesses, during the run and after it."""

    knowledge: Knowledge

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge

    @abstractmethod
    def guess(self, slots: int) -> Guesses | None:
        """Guess as if the run ended with these slots, which are all that it has seen, or decline.

        It is asked at each of `knowledge.lengths` in turn until it succeeds, and at the end.
        """

    def result(self) -> Mapping[str, float]:
        return {self.score_column(): self.final_verdict.share}

    def score_column(self) -> str:
        """The column of the share named: the `reid_…` that is declared beside `guess`, if any."""
        writer = next(owner for owner in type(self).__mro__ if "guess" in vars(owner))
        declared = (name for name in vars(writer).get("columns", ()) if name.startswith("reid_"))
        return next(declared, f"reid_{writer.__name__.lower()}")

    @cached_property
    def final_verdict(self) -> Verdict:
        known, name = self.knowledge, type(self).__name__
        fairly = evenly(most_pseudonyms(known.device_count))  # since their order says nothing
        choose = fairly if known.lives.change else at_random(known.rng)
        return judge_pseudonyms(self.guess(known.slots), known, choose, name)


def guesses_early(observer: NamingObserver) -> bool:
    """A subclass that changes what is kept, told or reported may have made `guess` untrue."""
    for owner in type(observer).__mro__:
        if "guess" in vars(owner):
            return True
        if vars(owner).keys() & {"setup", "tip_off", "result"}:
            break
    return False
