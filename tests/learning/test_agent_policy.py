"""Trained agents as policies: their memory, their copies and their fingerprints."""

import io
from types import SimpleNamespace

import numpy as np
import pytest
from recording import SMALL, record, run

import mecsim
from mecsim import Outcome
from mecsim.experiment.plugins.snapshots import state_fingerprint
from mecsim.gym import AgentPolicy, Hiding

from .playing import QUIET, environment, played, scattered

pytestmark = pytest.mark.filterwarnings(*QUIET)
EASY = {"tasks.deadline": "1 ms", "channel.fading": "none", "slots": 9}


def test_an_agent_that_predicts_and_cannot_be_copied_is_a_policy():
    class Trained:
        def __deepcopy__(self, memo):
            raise RuntimeError("only graph leaves can be copied")

        def predict(self, observation, deterministic=False, action_masks=None):
            return action_masks.argmax(axis=1) * deterministic, None

    assert run({"policies": [AgentPolicy(Trained())]}).runs["offload_rate"].item() > 0.3


class EveryThird:
    """Uploads in every third step, which it can tell only from its state."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert episode_start.tolist() == [state is None] * len(observation)
        count = 0 if state is None else state[0]
        return np.full(len(observation), int(count % 3 == 2)), (count + 1,)


class Wrapped:
    def predict(self, observation, **options):
        first = np.full(len(observation), "state" not in options)
        return EveryThird().predict(observation, episode_start=first, **options)


@pytest.mark.parametrize("agent", [EveryThird(), Wrapped()], ids=["named", "keywords"])
def test_a_recurrent_agent_keeps_its_state_through_a_run_and_no_longer(agent):
    uploads = record(AgentPolicy(agent), EASY).outcome[:, 0] == Outcome.OFFLOAD
    assert uploads.tolist() == [False, False, True] * 3
    runs = run(EASY | {"policies": [AgentPolicy(agent)], "slots": 5, "replications": 3}).runs
    assert runs["offload_rate"].tolist() == [0.2] * 3


def test_an_agent_of_all_the_devices_is_told_of_one_episode():
    class Central:
        observation_space = SimpleNamespace(shape=(11, 15))

        def predict(self, observation, episode_start):
            (is_first,) = episode_start
            return np.full(11, int(is_first)), None

    runs = run(EASY | {"policies": [AgentPolicy(Central())]}).runs
    assert runs["offload_rate"].item() == pytest.approx(1 / 9)


def test_a_state_that_cannot_be_handed_back_is_warned_of():
    class Forgetful:
        def predict(self, observation, hidden=None):
            return np.zeros(len(observation), int), "remember this"

    with pytest.warns(mecsim.MecsimWarning, match="no parameter `state`"):
        mecsim.run(mecsim.load(SMALL, EASY | {"policies": [AgentPolicy(Forgetful())]}))


def resume(folder, policy):
    return run(EASY | {"policies": [policy]}, out=folder, resume=True, plots=False)


def test_an_interface_that_has_served_an_environment_is_as_good_as_new(tmp_path):
    used, new = Hiding(["recent_uploads"]), Hiding(["recent_uploads"])
    played(environment("parallel", EASY, interface=used), scattered, seed=3)
    resume(tmp_path, AgentPolicy(scattered, used))
    resume(tmp_path, AgentPolicy(scattered, new))
    with pytest.raises(mecsim.InputError, match="has changed"):
        resume(tmp_path, AgentPolicy(scattered, Hiding(["upload_excess"])))


class Tensor:
    """Like PyTorch's, it is pickled with the address of its numbers."""

    def __init__(self, values):
        self._values = np.array(values)
        self.dtype = self._values.dtype

    def __reduce__(self):
        return Tensor, (self._values,), {"key": self.data_ptr()}

    def data_ptr(self):
        return self._values.ctypes.data

    def detach(self):
        return self

    cpu = detach

    def numpy(self):
        return self._values


class Network:
    def __init__(self, weights):
        self.layers = {"out": weights}

    def __call__(self, observation):
        return (observation @ self.layers["out"].numpy()).argmax(axis=1)


def test_a_sweep_resumes_with_the_same_weights_at_another_address(tmp_path):
    weights = np.random.default_rng(0).random((15, 3))
    first, again, trained = (Network(Tensor(own)) for own in (weights, weights, weights**2))
    resume(tmp_path, AgentPolicy(first))
    resume(tmp_path, AgentPolicy(again))
    with pytest.raises(mecsim.InputError, match=r"\(AgentPolicy\) has changed"):
        resume(tmp_path, AgentPolicy(trained))


def test_pytorchs_own_tensors_are_known_by_their_numbers():
    torch = pytest.importorskip("torch")
    grid = torch.eye(3)[:2]
    models = [torch.nn.LSTM(3, 2), torch.nn.LSTM(3, 2), torch.nn.BatchNorm1d(2)]
    kinds = [grid, grid.T, grid.reshape(3, 2), grid.bfloat16(), (2 * grid).to_sparse(), grid.bool()]
    torch.save([*models, *kinds], file := io.BytesIO())
    loads = [torch.load(io.BytesIO(file.getvalue()), weights_only=False) for _ in range(2)]
    one, other = ([state_fingerprint(part) for part in parts] for parts in loads)
    assert one == other and len(set(one)) == len(one)
