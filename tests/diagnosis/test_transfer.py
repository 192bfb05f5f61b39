import hashlib

import numpy as np
import pytest
from nacl import bindings as sodium

from mecsim.diagnosis import Receiver, Sender
from mecsim.diagnosis.ed25519 import Ed25519
from mecsim.errors import InputError

P = 2**255 - 19
ENTRIES = [hashlib.sha256(bytes([i])).digest()[:16] for i in range(12)]
GOOD = Ed25519().hashed(0)
ORDER_2 = (P - 1).to_bytes(32, "little")
ORDER_8 = bytes.fromhex("26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05")
BAD_POINTS = {
    "identity": (1).to_bytes(32, "little"),
    "order 2": ORDER_2,
    "order 4": bytes(32),
    "order 8": ORDER_8,
    "order 2q": sodium.crypto_core_ed25519_add(GOOD, ORDER_2),
    "order 8q": sodium.crypto_core_ed25519_add(GOOD, ORDER_8),
    "non-canonical identity": (P + 1).to_bytes(32, "little"),
    "non-canonical": (P + 3).to_bytes(32, "little"),
    "off the curve": (2).to_bytes(32, "little"),
}


def receiver(*choices):
    return Receiver(choices, entries=len(ENTRIES), entry_bytes=16)


@pytest.mark.parametrize("reuse_key", [False, True])
def test_every_entry_can_be_fetched(reuse_key):
    sender = Sender(ENTRIES, reuse_key=reuse_key)
    for index, entry in enumerate(ENTRIES):
        client = receiver(index)
        assert client.open(sender.respond(client.request)) == [entry]


@pytest.mark.parametrize("k", [2, 5, 12])
def test_k_entries_come_in_the_order_chosen(k):
    choices = np.random.default_rng(k).permutation(12)[:k]
    client = receiver(*choices)
    response = Sender(ENTRIES, max_choices=k).respond(client.request)
    assert client.open(response) == [ENTRIES[choice] for choice in choices]


def test_sixty_four_entries_take_32_bytes_up_and_128_down():
    request = Receiver([9], entries=64).request
    assert (len(request), len(Sender([b"x"] * 64).respond(request))) == (32, 128)


def test_the_clients_key_opens_no_other_entry():
    client, curve = receiver(3), Ed25519()
    response = Sender(ENTRIES).respond(client.request)
    y, answer, sealed = response[:32], response[32:64], response[64:]
    key = curve.quotient(answer, curve.power(y, client._secrets[0]))
    for pad_index in range(12):
        opened = [curve.masked(sealed[16 * j :][:16], y, pad_index, key) for j in range(12)]
        assert set(opened) & set(ENTRIES) == ({ENTRIES[3]} if pad_index == 3 else set())


def test_equal_entries_and_equal_choices_look_different():
    sealed = Sender([bytes(16)] * 12).respond(receiver(0).request)[64:]
    assert len({sealed[at : at + 16] for at in range(0, len(sealed), 16)}) == 12
    assert len({receiver(3).request for _ in range(20)}) == 20


@pytest.mark.parametrize("reuse_key", [False, True])
def test_a_key_is_reused_only_when_asked_and_never_for_another_table(reuse_key):
    first, second = (Sender(ENTRIES, reuse_key=reuse_key) for _ in range(2))
    keys = [sender.respond(GOOD)[:32] for sender in (first, first, second)]
    assert (keys[0] == keys[1]) == reuse_key
    assert keys[0] != keys[2]


@pytest.mark.parametrize("point", BAD_POINTS.values(), ids=BAD_POINTS)
def test_bad_elements_are_refused_wherever_they_stand(point):
    sender, client = Sender(ENTRIES, max_choices=2, reuse_key=True), receiver(0)
    response = sender.respond(client.request)
    for request in (point, GOOD + point):
        with pytest.raises(InputError, match="of the request is refused"):
            sender.respond(request)
    for at in (0, 32):
        with pytest.raises(InputError, match="of the response is refused"):
            client.open(response[:at] + point + response[at + 32 :])


def test_messages_of_every_wrong_length_are_refused():
    sender, client = Sender(ENTRIES, reuse_key=True), receiver(0)
    response = sender.respond(client.request)
    for handle, message in [(sender.respond, client.request), (client.open, response)]:
        for wrong in [message[:length] for length in range(len(message))] + [message + b"\0"]:
            with pytest.raises(InputError, match="malformed or truncated"):
                handle(wrong)


def test_more_than_k_choices_are_refused():
    with pytest.raises(InputError, match="3 choices, but the limit is 2"):
        Sender(ENTRIES, max_choices=2).respond(receiver(0, 1, 2).request)


@pytest.mark.parametrize("choices", [(), (-1,), (12,)])
def test_a_choice_must_be_in_the_table(choices):
    with pytest.raises(InputError, match="from 0 to 11"):
        receiver(*choices)


@pytest.mark.parametrize("entries", [[], [b""], [b"a", b"bc"], [1, 1]])
def test_entries_must_be_bytes_of_one_length(entries):
    with pytest.raises(InputError, match="one length"):
        Sender(entries)
