"""The prime-order subgroup of Ed25519, written multiplicatively, with its operations counted."""

import hashlib
import secrets
from collections import Counter

from nacl import bindings as sodium

from mecsim.errors import InputError

POINT_BYTES = 32
ORDER = 2**252 + 27742317777372353535851937790883648493


def secret_exponent() -> bytes:
    """Draw from 1 to the group's order less one, with the operating system's randomness."""
    return (1 + secrets.randbelow(ORDER - 1)).to_bytes(32, "little")


class Ed25519:
    """One party's arithmetic. `operations` says how much of each kind it has done."""

    def __init__(self) -> None:
        self.operations: Counter[str] = Counter()

    def power(self, point: bytes, exponent: bytes) -> bytes:
        """Raise any element to a power."""
        self.operations["power"] += 1
        return sodium.crypto_scalarmult_ed25519_noclamp(exponent, point)

    def base_power(self, exponent: bytes) -> bytes:
        """Raise the generator g to a power."""
        self.operations["base_power"] += 1
        return sodium.crypto_scalarmult_ed25519_base_noclamp(exponent)

    def product(self, left: bytes, right: bytes) -> bytes:
        """Multiply two elements."""
        self.operations["product"] += 1
        return sodium.crypto_core_ed25519_add(left, right)

    def quotient(self, left: bytes, right: bytes) -> bytes:
        """Divide one element by another, which costs what a product does."""
        self.operations["product"] += 1
        return sodium.crypto_core_ed25519_sub(left, right)

    def hashed(self, index: int) -> bytes:
        """H₁: an element whose logarithm nobody knows. With g^hash, one key would open all."""
        self.operations["hash_to_group"] += 1
        digest = hashlib.sha512(b"mecsim OT v1 H1" + index.to_bytes(8, "little")).digest()
        halves = map(sodium.crypto_core_ed25519_from_uniform, (digest[:32], digest[32:]))
        return sodium.crypto_core_ed25519_add(*halves)

    def masked(self, entry: bytes, public_key: bytes, index: int, key: bytes) -> bytes:
        """Return entry ⊕ H₂(y, j, key), which both seals an entry and opens it."""
        self.operations["pad"] += 1
        seed = b"mecsim OT v1 H2" + public_key + index.to_bytes(8, "little") + key
        pad = hashlib.shake_256(seed).digest(len(entry))
        return (int.from_bytes(entry) ^ int.from_bytes(pad)).to_bytes(len(entry))

    def received(self, message: bytes, kind: str) -> list[bytes]:
        """Cut a message into elements, and refuse any that is not a generator of the subgroup."""
        points = [message[at : at + POINT_BYTES] for at in range(0, len(message), POINT_BYTES)]
        for number, point in enumerate(points, start=1):
            self.operations["check"] += 1
            if not sodium.crypto_core_ed25519_is_valid_point(point):
                raise InputError(
                    f"element {number} of the {kind} is refused: it is the identity, of small "
                    "order, not canonical or outside the group."
                )
        return points
