"""Loading `lm-map` by name."""

from semcom.link.options import Family, Spec, SystemOptions
from semcom.link.system import System
from semcom.text.lmmap.pretrained import Pretrained
from semcom.text.lmmap.system import load_lmmap
from semcom.training.device import pick_device


def _load(spec: Spec, options: SystemOptions) -> System:
    second = Pretrained(options.pretrained, pick_device(options.device)) if options.pretrained else None
    csi = "csi" in spec.variants
    return load_lmmap(
        spec.folder, spec.config, effort=options.effort, checksum=options.checksum, csi=csi, pretrained=second
    )


FAMILY = Family(_load, frozenset({"effort", "checksum", "pretrained"}), frozenset({"csi"}))
