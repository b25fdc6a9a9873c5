"""Loading `lm-map` by name."""

from functools import partial

from semcom.errors import require
from semcom.link.options import Family, Spec, SystemOptions
from semcom.link.system import System
from semcom.text.lmmap.system import Trained, load_lmmap


def _load(spec: Spec, options: SystemOptions) -> System:
    csi = "csi" in spec.variants
    load = partial(load_lmmap, spec.folder, spec.config, effort=options.effort, checksum=options.checksum, csi=csi)
    require(options.examples is None or options.pretrained, "examples adapt a pretrained model, so name one too")
    if not options.pretrained:
        require(
            options.symbols_per_word is None,
            "lm-map's rate is fixed in training, unless it is given a pretrained model",
        )
        return load(pretrained=None)
    from semcom.text.lmmap.pretrained.rescoring import AnyCausalModel, ExactModel
    from semcom.text.lmmap.pretrained.system import receive_only, with_pretrained_search
    from semcom.text.priors.counted import EUROPARL_FOLDER
    from semcom.text.priors.pretrained.checkpoint import UnsupportedModel
    from semcom.text.priors.pretrained.model import Predictor, PretrainedModel

    require(options.examples is None or options.examples, "the examples hold no line")
    if (
        spec.folder != EUROPARL_FOLDER
    ):  # A trained folder keeps its own code, and the model only gives a second opinion.
        require(options.symbols_per_word is None, f"{spec.folder}: its rate was fixed in training")
        require(options.examples is None, f"{spec.folder}: is a prior itself, so it takes no examples")
        return load(pretrained=AnyCausalModel(options.pretrained, options.device))
    try:
        predictor = Predictor(PretrainedModel(options.pretrained), options.examples or ())
    except UnsupportedModel as error:
        require(options.examples is None, str(error))
        return receive_only(load(pretrained=AnyCausalModel(options.pretrained, options.device)), str(error), options)
    ordinary = load(pretrained=ExactModel(predictor))
    return with_pretrained_search(ordinary, Trained.read(spec.folder, spec.config), predictor, options)


FAMILY = Family(
    _load, frozenset({"effort", "checksum", "pretrained", "examples", "symbols_per_word"}), frozenset({"csi"})
)
