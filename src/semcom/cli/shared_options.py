"""The options that `send` and `receive` must be given alike."""

from dataclasses import dataclass
from pathlib import Path

from semcom.errors import require

TONES_DEFAULT = "lm-exact"
"""The system whose bits the tone modem carries, unless another is named."""


@dataclass(frozen=True)
class BothEnds:
    """What both ends of a link must set alike."""

    pretrained: str | None = None
    """A causal language model as the prior (lm-exact, lm-map): a folder, or a name on Hugging Face such as
    HuggingFaceTB/SmolLM2-135M. Needs the `pretrained` extra."""
    examples: Path | None = None
    """A UTF-8 file of lines like those that are sent, to which the pretrained model adapts."""
    symbols_per_word: float | None = None
    """The rate of lm-exact on the linear modem. `receive` takes it from a SigMF recording that names it."""

    def example_lines(self) -> list[str] | None:
        """The lines of `examples` that are not blank."""
        if self.examples is None:
            return None
        from semcom.text.structured import read_text

        require(str(self.examples) != "-", "--examples takes a file, since both ends must read the same lines")
        lines = [line for _, line in read_text(self.examples) if line.strip()]
        require(lines, f"{self.examples}: holds no example lines")
        return lines
