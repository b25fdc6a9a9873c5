"""Loading the digital baselines by name."""

from semcom.link.options import Family, Spec, SystemOptions
from semcom.link.system import System
from semcom.text.digital.systems import load_digital


def _load(spec: Spec, options: SystemOptions) -> System:
    return load_digital(spec.kind, spec.folder, spec.config, csi="csi" in spec.variants)


CHARACTER_CODES = Family(_load, variants=frozenset({"csi"}))
LM_LDPC = Family(_load)
