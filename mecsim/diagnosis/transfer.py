"""Chu and Tzeng's k-out-of-n oblivious transfer, between parties that share only bytes.

    request   A₁ … Aₖ                  A = H₁(i)·gᵃ for each choice i
    response  y, D₁ … Dₖ, c₀ … cₙ₋₁    y = gˣ, D = Aˣ, cⱼ = mⱼ ⊕ H₂(y, j, H₁(j)ˣ)

The receiver finds H₁(i)ˣ as D/yᵃ, and no other entry's key.
"""

import operator
from collections.abc import Sequence

from mecsim.diagnosis.ed25519 import POINT_BYTES, Ed25519, secret_exponent
from mecsim.errors import InputError


class Sender:
    """Serves entries of one length, and learns nothing of which are chosen.

    With `reuse_key` the entries are sealed once, here. They cannot be changed afterwards, so a
    key never outlives its table.
    """

    def __init__(
        self, entries: Sequence[bytes], *, max_choices: int = 1, reuse_key: bool = False
    ) -> None:
        self._entries = tuple(entries)
        lengths = {len(entry) if isinstance(entry, bytes) else 0 for entry in self._entries}
        if len(lengths) != 1 or 0 in lengths:
            raise InputError("the entries must be one or more byte strings of one length.")
        self._max_choices = max_choices
        self._curve = Ed25519()
        self.operations = self._curve.operations
        self._points = [self._curve.hashed(index) for index in range(len(self._entries))]
        self._sealed = self._seal() if reuse_key else None

    def respond(self, request: bytes) -> bytes:
        """Answer a receiver's request."""
        choices, extra = divmod(len(request), POINT_BYTES)
        if extra or not choices:
            raise InputError(
                f"the request is malformed or truncated: it has {len(request)} bytes, "
                f"not {POINT_BYTES} for each choice."
            )
        if choices > self._max_choices:
            raise InputError(
                f"the request has {choices} choices, but the limit is {self._max_choices}."
            )
        blinded = self._curve.received(bytes(request), "request")
        secret, public_key, ciphertexts = self._sealed or self._seal()
        return b"".join([public_key, *(self._curve.power(a, secret) for a in blinded), ciphertexts])

    def _seal(self) -> tuple[bytes, bytes, bytes]:
        curve, secret = self._curve, secret_exponent()
        public_key = curve.base_power(secret)
        ciphertexts = (
            curve.masked(entry, public_key, index, curve.power(point, secret))
            for index, (entry, point) in enumerate(zip(self._entries, self._points, strict=True))
        )
        return secret, public_key, b"".join(ciphertexts)


class Receiver:
    """One request for some of a sender's `entries`, each `entry_bytes` long."""

    def __init__(self, choices: Sequence[int], *, entries: int, entry_bytes: int = 1) -> None:
        self._choices = list(map(operator.index, choices))
        if not self._choices or not all(0 <= choice < entries for choice in self._choices):
            raise InputError(f"choose one or more entries from 0 to {entries - 1}, not {choices}.")
        self._entries, self._entry_bytes = entries, entry_bytes
        self._secrets = [secret_exponent() for _ in self._choices]
        self._curve = curve = Ed25519()
        self.operations = curve.operations
        self.request = b"".join(
            curve.product(curve.hashed(choice), curve.base_power(secret))
            for choice, secret in zip(self._choices, self._secrets, strict=True)
        )

    def open(self, response: bytes) -> list[bytes]:
        """Return the chosen entries, in the order of the choices."""
        curve, width = self._curve, self._entry_bytes
        header = POINT_BYTES * (1 + len(self._choices))
        if len(response) != (expected := header + self._entries * width):
            raise InputError(
                f"the response is malformed or truncated: it has {len(response)} bytes, "
                f"not {expected}."
            )
        public_key, *answers = curve.received(bytes(response[:header]), "response")
        opened = []
        for choice, secret, answer in zip(self._choices, self._secrets, answers, strict=True):
            key = curve.quotient(answer, curve.power(public_key, secret))
            start = header + choice * width
            opened.append(curve.masked(response[start : start + width], public_key, choice, key))
        return opened
