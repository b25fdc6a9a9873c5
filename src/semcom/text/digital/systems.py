"""The digital baselines by name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from semcom.link.system import System
from semcom.text.digital.convolutional import fixed_cc, huffman_cc
from semcom.text.digital.lmldpc import lm_ldpc
from semcom.text.lmmap.system import Trained


def load_digital(name: str, folder: Path, config: Mapping[str, Any], csi: bool) -> System:
    """`folder` and `config` are those of the `lm-map` whose statistics the source codes use."""
    if name == "fixed-cc":
        return fixed_cc(csi)
    source = Trained.read(folder, config)
    return huffman_cc(source, csi) if name == "huffman-cc" else lm_ldpc(source)
