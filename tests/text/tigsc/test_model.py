from dataclasses import replace

import pytest
import torch

import semcom
from semcom.link.simulation import seeded
from semcom.text.neural.batches import Batches
from semcom.text.tigsc import schemes
from semcom.text.tigsc.model import Model
from semcom.text.tigsc.suppressor import Suppressor
from semcom.text.tokens import Tokens

SMALL = semcom.AutoencoderConfig(width=16, heads=2, feed_forward=16, layers=2)


def model(**settings):
    torch.manual_seed(0)
    return Model(50, replace(SMALL, **settings), semcom.GanConfig(suppressor_width=8)).eval()


@pytest.mark.parametrize("aligned", [True, False])
def test_cached_decoding_equals_the_full_pass(aligned):
    net, signal = model(aligned=aligned), torch.randn(5, 11, 16)
    ids = net.decode(signal)
    assert torch.equal(net.logits(net.suppressor(signal), ids).argmax(-1), ids)


@pytest.mark.parametrize("length", [1, 2, 7, 33])
def test_a_suppressed_burst_does_not_depend_on_its_batch(length):
    net, signal = model().train(), torch.randn(4, length, 16)
    assert torch.allclose(net.suppressor(signal)[:1], net.suppressor(signal[:1]), atol=1e-5)


@pytest.mark.parametrize("settings", [{"pilots": 3}, {"csi": True}])
def test_pilots_or_csi_undo_the_fade_and_pilots_are_counted(settings):
    net = model(channel="rayleigh", snr_db=(100, 100), **settings)
    _, sent, received, *_ = net.cross(torch.randint(50, (6, 4)), seeded(0))
    assert torch.allclose(sent, received, atol=1e-3)
    bursts = net.modulate(sent)
    assert bursts.shape == (6, 32 + settings.get("pilots", 0))
    assert torch.allclose(bursts.abs().square().mean(1), torch.ones(6))


def test_a_step_in_bf16_is_close_to_one_in_fp32(monkeypatch):
    def first_loss(bf16):
        monkeypatch.setattr("semcom.training.device.has_bf16", lambda device: bf16)
        gan = schemes.Gan.around(model().train(), semcom.GanConfig())
        ids = torch.randint(50, (6, 9))
        with schemes.mixed_precision(ids.device):
            batch = gan.model.cross(ids, seeded(0))
        return schemes.joint_step(gan, batch)["cross_entropy"].item()

    exact, rounded = first_loss(False), first_loss(True)
    assert rounded != exact and rounded == pytest.approx(exact, rel=0.02)


@pytest.mark.parametrize("length", [1, 4, 8, 9])
def test_the_suppressor_s_gradient_in_bf16_is_close_to_that_in_fp32(length):
    """Short bursts shrink to one place at the bottom of the U-Net, where oneDNN has a fault to avoid."""
    torch.manual_seed(0)
    net, signal, gradients = Suppressor(16, 64), torch.randn(48, length, 16), []
    for bf16 in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
            gradients.append(torch.autograd.grad(net(signal).square().mean(), net.down[-1][0].weight)[0])
    assert (gradients[0] - gradients[1]).norm() < 0.3 * gradients[0].norm()


def test_an_epoch_holds_each_sentence_once_and_no_padding(sentences):
    packed = Tokens.train(sentences, 300).encode(sentences)
    batches = Batches(packed, 16, 128, seed=0)
    rows = [row for n in range(batches.per_epoch) for row in batches[batches.per_epoch + n].tolist()]
    assert sorted(rows) == sorted(row.tolist() for row in packed.rows())


def test_shipped_weights_reach_their_target(shared_data):
    lines = list(semcom.read_messages(shared_data / "europarl" / "valid.txt", "plain"))[:1000]
    (row,) = semcom.evaluate([semcom.load_system("ti-gsc")], lines, [semcom.Rician()], [18])
    assert row.scores["bleu1"].low > 0.9 and row.symbols_per_word <= 10
    assert (row.side_information, row.refused) == ("none", 0)
