from dataclasses import replace

import pytest
import torch
from torch import nn

import semcom
from semcom.link.simulation import seeded
from semcom.text.tigsc import losses, schemes
from semcom.text.tigsc.model import Model

SMALL = semcom.AutoencoderConfig(width=16, heads=2, feed_forward=16, layers=2)
GAN = semcom.GanConfig(suppressor_width=8, critic_width=8)
SILENT = {"cross_entropy_weight": 0, "adversarial_weight": 0, "syntactic_weight": 0, "semantic_weight": 0}


def moved_by(step, **settings):
    """The parts whose parameters `step` changes, and how often each optimiser stepped."""
    torch.manual_seed(0)
    config = replace(GAN, **settings)
    gan = schemes.Gan.around(Model(50, SMALL, config), config)
    model = gan.model
    parts = {"encoder": model.encoder, "decoder": model.decoder, "suppressor": model.suppressor, "critic": gan.critic}
    before = {name: nn.utils.parameters_to_vector(part.parameters()) for name, part in parts.items()}
    step(gan, model.cross(torch.randint(50, (6, 9)), seeded(0)))
    after = {name: nn.utils.parameters_to_vector(part.parameters()) for name, part in parts.items()}
    optimisers = (gan.for_autoencoder, gan.for_suppressor, gan.for_critic)
    counts = [max((int(state["step"]) for state in each.state.values()), default=0) for each in optimisers]
    return {name for name in parts if not torch.equal(before[name], after[name])}, counts


def test_the_critic_step_moves_the_critic_alone():
    def step(gan, batch):
        schemes.critic_step(gan, batch, gan.model.suppressor(batch.received))

    assert moved_by(step) == ({"critic"}, [0, 0, 1])


def test_algorithm_1_moves_everything_once():
    assert moved_by(schemes.joint_step) == ({"encoder", "decoder", "suppressor", "critic"}, [1, 1, 1])


def test_algorithm_2_leaves_the_autoencoder():
    moved, _ = moved_by(schemes.suppressor_step)
    assert moved == {"suppressor", "critic"}


def test_algorithm_3_leaves_the_critic():
    def step(gan, batch):
        schemes.cross_entropy_step(gan.model, [gan.for_autoencoder, gan.for_suppressor], batch)

    assert moved_by(step)[0] == {"encoder", "decoder", "suppressor"}


@pytest.mark.parametrize(("scheme", "number", "steps"), [("aot", 2, 1), ("aot", 3, 2), ("aot", 6, 2), ("jot", 3, 1)])
def test_algorithm_4_alternates_on_every_nth_batch(scheme, number, steps):
    def step(gan, batch):
        schemes.gan_step(gan, number, batch)

    assert moved_by(step, scheme=scheme, alternate_every=3)[1] == [1, steps, 1]


@pytest.mark.parametrize(
    ("weight", "parts"),
    [
        (None, set()),
        ("cross_entropy_weight", {"encoder", "decoder", "suppressor"}),
        ("adversarial_weight", {"suppressor"}),
        ("syntactic_weight", {"suppressor"}),
        ("semantic_weight", {"suppressor"}),  # Not the decoder, though f is part of it.
    ],
)
def test_each_loss_acts_through_its_weight(weight, parts):
    settings = SILENT | ({weight: 1} if weight else {})
    assert moved_by(schemes.joint_step, **settings)[0] == parts | {"critic"}
    as_in_the_paper = moved_by(schemes.joint_step, **settings, suppression_trains_encoder=True)[0]
    assert as_in_the_paper == parts | {"critic"} | ({"encoder"} if weight else set())


@pytest.mark.parametrize("scheme", ["jot", "aot"])
def test_a_frozen_autoencoder_stays_as_it_is(scheme):
    def step(gan, batch):
        schemes.gan_step(gan, 2, batch)

    assert moved_by(step, scheme=scheme, freeze_autoencoder=True)[0] == {"suppressor", "critic"}


def test_the_paper_s_batch_norm_trains_too():
    assert "critic" in moved_by(schemes.joint_step, critic_norm="batch")[0]


def test_critic_loss_of_a_linear_critic():
    """Its slope has norm 3 everywhere, so the penalty is (3 - 1)²."""
    sent, suppressed = torch.full((4, 1, 9), 2.0), torch.ones(4, 1, 9)
    loss = losses.critic_loss(lambda signal: signal.sum((1, 2)), sent, suppressed, 10, torch.rand(4))
    assert float(loss) == pytest.approx(9 - 18 + 10 * 4)


def test_the_penalty_is_taken_between_the_signals():
    """The slope of x²/2 at a uniform point u of [0, 1] is u, and E(u - 1)² = 1/3."""
    sent, suppressed = torch.ones(20_000, 1, 1), torch.zeros(20_000, 1, 1)
    loss = losses.critic_loss(
        lambda signal: signal.square().sum((1, 2)) / 2, sent, suppressed, 1, torch.linspace(0, 1, 20_000)
    )
    assert float(loss.detach()) == pytest.approx(-1 / 2 + 1 / 3, abs=0.01)


def test_distortion_targets_get_no_gradient():
    sent, suppressed = torch.ones(2, 3, 4, requires_grad=True), torch.full((2, 3, 4), 0.5, requires_grad=True)
    (losses.syntactic(sent, suppressed) + losses.semantic(nn.Linear(4, 4), sent, suppressed)).backward()
    assert sent.grad is None and suppressed.grad.any()
    assert losses.nmse(sent, suppressed) == losses.syntactic(sent, suppressed) == 0.25


def test_cross_entropy_in_chunks_has_torch_s_value_and_gradients():
    torch.manual_seed(0)
    inputs = [torch.randn(*shape, dtype=torch.float64, requires_grad=True) for shape in [(70, 9, 5), (11, 5), (11,)]]
    ids = torch.randint(11, (70, 9))
    ours = losses.cross_entropy(*inputs, ids)
    theirs = nn.functional.cross_entropy(nn.functional.linear(*inputs).flatten(0, 1), ids.flatten())
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(3 * ours, inputs), torch.autograd.grad(3 * theirs, inputs))
