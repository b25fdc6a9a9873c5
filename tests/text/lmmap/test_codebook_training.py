import pytest
import torch
import torch.nn.functional as F

from semcom.link.simulation import seeded
from semcom.text.lmmap.code.codebook_training import kept_apart


@pytest.mark.parametrize("faint", [0, 1400])
def test_codewords_are_pushed_apart_at_their_own_energies_however_crowded(faint):
    codewords = F.normalize(torch.randn(3000, 12, generator=seeded(0))).view(3000, 6, 2)
    codewords[:faint] *= 0.55
    before, after = codewords.flatten(1), kept_apart(codewords, 6).flatten(1)
    assert torch.allclose(after.norm(dim=1), before.norm(dim=1), atol=1e-5)
    assert torch.pdist(after).min() > 1.8 * torch.pdist(before).min()
