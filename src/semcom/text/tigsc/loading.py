"""Loading `ti-gsc` and `deepsc` by name."""

from semcom.link.options import Family
from semcom.text.tigsc.system import load_tigsc
from semcom.training.device import pick_device

FAMILY = Family(lambda spec, options: load_tigsc(spec.folder, spec.config, pick_device(options.device)))
