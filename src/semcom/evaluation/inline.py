"""A figure that shows in a notebook. It stands apart so that matplotlib is imported only to draw."""

from io import BytesIO
from typing import Any

from matplotlib.figure import Figure


class InlineFigure(Figure):
    """A figure that pyplot does not know of, and whose legend hangs below its edge."""

    def savefig(self, fname: Any, **options: Any) -> None:
        """Save it with the legend included."""
        options.setdefault("bbox_inches", "tight")
        super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(picture := BytesIO(), format="png", dpi=130)
        return picture.getvalue()
