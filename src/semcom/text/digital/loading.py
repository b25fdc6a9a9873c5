"""Loading the digital baselines by name."""

from semcom.link.options import Family, Spec, SystemOptions
from semcom.link.system import System
from semcom.text.digital.character_systems import fixed_cc, huffman_cc, huffman_turbo
from semcom.text.digital.lmldpc import lm_ldpc
from semcom.text.lmmap.system import Trained


def _load(spec: Spec, options: SystemOptions) -> System:
    """The spec's folder is that of the `lm-map` whose statistics the source code uses."""
    csi = "csi" in spec.variants
    if spec.kind == "fixed-cc":
        return fixed_cc(csi)
    build = {"huffman-cc": huffman_cc, "huffman-turbo": huffman_turbo, "lm-ldpc": lm_ldpc}[spec.kind]
    return build(Trained.read(spec.folder, spec.config), csi)


CHARACTER_CODES = LM_LDPC = Family(_load, variants=frozenset({"csi"}))
