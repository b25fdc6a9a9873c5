"""Loading `lm-exact` by name."""

from semcom.errors import require
from semcom.link.bits import PriorKind
from semcom.link.options import Family, Spec, SystemOptions
from semcom.link.system import SideInformation, System
from semcom.text.exact.layout import STANDARD_RATE, VERSION, Layout
from semcom.text.exact.source import ArithmeticCode
from semcom.text.exact.system import Transceiver
from semcom.text.priors.counted import EUROPARL_FOLDER, MESSAGES_FOLDER, shipped_prior, trained_prior
from semcom.text.priors.interface import Prior
from semcom.training.folder import fingerprint


def _prior(spec: Spec, options: SystemOptions) -> Prior:
    require(options.examples is None or options.pretrained, "examples adapt a pretrained model, so name one too")
    if spec.folder != EUROPARL_FOLDER:
        require(not options.pretrained, f"{spec.folder}: is a prior itself, so it takes no pretrained one")
        return trained_prior(spec.folder)
    if not options.pretrained:
        return shipped_prior()
    from semcom.text.priors.pretrained.prior import load_pretrained_prior

    require(options.examples is None or options.examples, "the examples hold no line")
    return load_pretrained_prior(options.pretrained, options.examples or ())


def _load(spec: Spec, options: SystemOptions) -> System:
    rate = STANDARD_RATE if options.symbols_per_word is None else options.symbols_per_word
    prior, csi = _prior(spec, options), "csi" in spec.variants
    source, layout = ArithmeticCode(prior), Layout.at_rate(prior.identity, rate)
    ends = Transceiver(source, layout, options.effort, csi)
    settings = {
        f"effort {options.effort:g}": options.effort != 1,
        (options.pretrained or "").rstrip("/\\").replace("\\", "/").rpartition("/")[2]: options.pretrained,
        "examples": options.examples,
    }
    return System(
        " + ".join(["lm-exact", *(name for name, used in settings.items() if used)]),
        ends,
        ends,
        SideInformation(csi=csi),
        fingerprint(f"lm-exact {VERSION} {layout.per_line} {layout.per_bit} {prior.identity.digest}"),
        combines=True,
        # The lengths depend on the prior, and a burst that was sent under another gets a better message than this.
        sends_length=lambda symbols: 1000 * symbols > layout.per_line,
        needs={**prior.needs, **({} if rate == STANDARD_RATE else {"symbols_per_word": repr(float(rate))})},
        source_code=source,
        trained_folders=(spec.folder, *[MESSAGES_FOLDER] * (prior.identity.kind != PriorKind.TRAINED)),
        example_lines=tuple(options.examples or ()),
    )


FAMILY = Family(_load, frozenset({"effort", "pretrained", "examples", "symbols_per_word"}), frozenset({"csi"}))
