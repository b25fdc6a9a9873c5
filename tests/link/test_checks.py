from dataclasses import replace

import pytest
import torch

import semcom


class Leaky:
    def transmit(self, messages):
        self.sent = list(messages)
        return [torch.ones(8, dtype=torch.complex64) for _ in messages]

    def receive(self, observations):
        return [semcom.Decoded(text) for text in self.sent]


@pytest.mark.parametrize("name", ["ti-gsc", "lm-map", "lm-map+csi"])
def test_built_in_systems_keep_the_rules(cli, name):
    result = cli("check", "--system", name)
    assert result.code == 0 and "passes" in result.out


def test_a_leak_is_caught(sentences):
    ends = Leaky()
    with pytest.raises(semcom.SemcomError, match="depends on more than it observes"):
        semcom.check_cut_channel(semcom.System("leaky", ends, ends), sentences[:5])


def test_a_sweep_refuses_a_system_that_shouts(bpsk, sentences):
    class Loud:
        def transmit(self, messages):
            return [1.41 * burst for burst in bpsk.transmitter.transmit(messages)]

    with pytest.raises(semcom.SemcomError, match=r"mean power 1\.99"):
        semcom.evaluate([replace(bpsk, transmitter=Loud())], sentences[:9], [semcom.AWGN()], [0])


def test_a_receiver_must_answer_each_burst(bpsk):
    ends = Leaky()
    ends.transmit(["only one"])
    with pytest.raises(semcom.SemcomError, match="one Decoded for each"):
        semcom.simulate(replace(bpsk, receiver=ends), ["a", "b"], semcom.AWGN(), 0)
