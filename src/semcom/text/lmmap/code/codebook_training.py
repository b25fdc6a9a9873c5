"""Learning the codebook, against the search's own confusions.

A slot errs when the sent token s loses to its rivals v. With the context's probabilities π, the margin is

    m = log π(s) L(s) - log Σ_v π(v) L(v),

and the loss is the mean of sigmoid(-m / 2), a smooth error rate. So tokens that share contexts get codewords that lie
far apart, and those that the context tells apart may lie close.
"""

import math

import torch
import torch.nn.functional as F
from scipy.special import betaincinv
from torch import Generator, Tensor, nn

from semcom.text.lmmap.code.confusions import RIVALS, Confusions

_KNOTS = (2, 4, 6, 8, 10, 11.5, 11.5)  # The starting energies, at surprisals of 2, 4, ... 14 nats.
# A line of rare tokens is scaled down to power 1, and its common tokens must still be told apart.
_AMPLITUDES = (math.sqrt(0.35), math.sqrt(1.8))
_SHARED_RIVALS = 512  # Drawn once a step, to stand for all the tokens that are not a slot's own rivals.
_CROWD = 8  # Codewords are kept as far apart as a random one's 8th nearest neighbour.
_MOST_CROWDED = 14  # But no further than this many neighbours lie, on average.
_MOST_WATCHED = 150  # The neighbours that are followed in a round, on average.


class Codewords(nn.Module):
    """A direction for each token, and an energy that is a learned function of its frequency.

    The first `head` symbols, which every slot holds, lie on a sphere. Each later one lies on a circle.

    Args:
        frequency: Each token's share of running text, (vocabulary,).
        head, width: The symbols of the shortest slot, and of a whole codeword.
        generator: Draws the starting directions.
    """

    frequency: Tensor

    def __init__(self, frequency: Tensor, head: int, width: int, generator: Generator) -> None:
        super().__init__()
        self.head = head
        self.register_buffer("frequency", frequency / frequency.sum(), persistent=False)
        self.directions = nn.Parameter(torch.randn(len(frequency), width, 2, generator=generator))
        self.log_amplitudes = nn.Parameter(torch.tensor(_KNOTS).log() / 2)

    def amplitudes(self) -> Tensor:
        """(vocabulary,): log-linear in the surprisal between the knots, and such that running text has power 1."""
        place = (-self.frequency.log() / 2 - 1).clamp(0, len(_KNOTS) - 1.001)
        knot = place.long()
        amplitudes = torch.lerp(self.log_amplitudes[knot], self.log_amplitudes[knot + 1], place - knot).exp()
        amplitudes = (amplitudes * (amplitudes.square() @ self.frequency).rsqrt()).clamp(*_AMPLITUDES)
        return amplitudes * (amplitudes.square() @ self.frequency).rsqrt()

    def forward(self, symbols: int | None = None) -> Tensor:
        """The first symbols of every codeword, (vocabulary, symbols, 2)."""
        directions = self.directions[:, :symbols]
        power = directions.square().sum(2)
        power = torch.cat([power[:, : self.head].mean(1, True).expand(-1, self.head), power[:, self.head :]], 1)
        return directions * (self.amplitudes()[:, None] * power.rsqrt())[..., None]


def soft_errors(
    codewords: Tensor, confusions: Confusions, slots: Tensor, generator: Generator, rows: slice = slice(None)
) -> Tensor:
    """A smooth count of wrong decisions: for each slot, a token is drawn, sent, and set against its rivals.

    `codewords` is (vocabulary, symbols, 2), and `slots` are indices into `confusions`. Only `rows` of them are counted,
    with the draws that they would have among all, so that any number of processes takes the same step.
    """
    device = codewords.device
    rivals, chances, snr = confusions.rivals[slots], confusions.chances[slots], confusions.snr[slots, None]
    drawn = torch.multinomial(chances, 1, generator=generator)
    others = torch.multinomial(confusions.others, len(slots) + _SHARED_RIVALS, True, generator=generator)
    sent = torch.cat([rivals, others[: len(slots), None]], 1).gather(1, drawn)
    sent_prior = (chances[:, :RIVALS] * (rivals == sent)).sum(1) + chances[:, RIVALS] * confusions.others[sent[:, 0]]
    flat, shared = codewords.flatten(1), others[len(slots) :].to(device)
    noise = torch.randn(len(slots), flat.shape[1], generator=generator)
    rivals, chances, snr, sent, sent_prior, noise = (
        each[rows].to(device) for each in (rivals, chances, snr, sent, sent_prior, noise)
    )

    # log L(v) = <z, c_v> - snr |c_v|², where z = 2 snr c_s + sqrt(2 snr) n is the matched filter's output. With |c|²
    # as a last column of the table, that is one product.
    table = torch.cat([flat, flat.square().sum(1, True)], 1)
    own = F.embedding(sent[:, 0], table)
    query = torch.cat([2 * snr * own[:, :-1] + (2 * snr).sqrt() * noise, -snr], 1)
    near = (F.embedding(rivals, table) @ query[..., None])[..., 0] + chances[:, :RIVALS].log()
    far = query @ F.embedding(shared, table).T + (chances[:, RIVALS:] / _SHARED_RIVALS).log()
    against = torch.cat([near.masked_fill(rivals == sent, -1e9), far.masked_fill(shared == sent, -1e9)], 1)
    margin = (query * own).sum(1) + sent_prior.log() - against.logsumexp(1)
    return torch.sigmoid(-margin / 2).mean()


@torch.no_grad()
def kept_apart(codewords: Tensor, head: int, rounds: int = 6) -> Tensor:
    """Push apart the codewords whose heads lie close, however seldom they meet, so that any line arrives exactly.

    `codewords` is (vocabulary, width, 2). Each keeps its energy, and only its first `head` symbols move.
    """
    heads = codewords[:, :head].flatten(1).clone()
    radii = heads.norm(dim=1, keepdim=True)
    # On a sphere in d = 2 head dimensions, a cap of angle θ has the share I(sin² θ; (d - 1) / 2, 1 / 2) / 2, with I
    # the regularised incomplete beta function. The wanted distance is the chord of the cap that holds `_CROWD` tokens.
    sine_squared = betaincinv(head - 0.5, 0.5, min(2 * _CROWD / len(heads), 0.5))
    wanted = float(radii.median()) * math.sqrt(2 - 2 * math.sqrt(1 - sine_squared))
    # Where many tokens have less energy they cannot all be that far apart, and pushing would only scramble them.
    distances = torch.cdist(heads[:: max(1, len(heads) // 512)], heads)
    nearest = distances.flatten().topk(len(distances) * min(1 + _MOST_WATCHED, len(heads)), largest=False).values
    wanted = min(wanted, float(nearest[len(distances) * (1 + _MOST_CROWDED) - 1]))
    reach = min(1.2 * wanted, float(nearest[-1]))
    for _ in range(rounds):
        pairs = _close_pairs(heads, reach)
        for _ in range(20):
            between = heads.index_select(0, pairs[0]).sub_(heads.index_select(0, pairs[1]))
            distance = between.norm(dim=1).clamp_min(1e-6)
            close = (distance < wanted).nonzero()[:, 0]
            push = between[close] * (wanted / distance[close, None] - 1) / 2
            first, second = pairs[:, close]
            crowding = torch.bincount(torch.cat([first, second]), minlength=len(heads))
            moves = torch.zeros_like(heads).index_add_(0, first, push).index_add_(0, second, -push)
            heads += moves / (crowding[:, None] / _MOST_CROWDED).clamp_min(1)  # Or the pushes of many overshoot.
            heads *= radii / heads.norm(dim=1, keepdim=True)
    return torch.cat([heads.unflatten(1, (head, 2)), codewords[:, head:]], 1)


def _close_pairs(points: Tensor, reach: float) -> Tensor:
    """(2, pairs), each pair once."""
    pairs = []
    for start in range(0, len(points), 256):
        found = (torch.cdist(points[start : start + 256], points[start:]) < reach).nonzero() + start
        pairs.append(found[found[:, 0] < found[:, 1]])
    return torch.cat(pairs).T
