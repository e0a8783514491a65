"""The figure class, colors and text style that all plots share."""

import io
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from dig_tag.errors import BadInput
from dig_tag.files import open_output_file

COLORS = {
    "text": "#1b2230",
    "muted": "#626c7e",
    "line": "#e2e5eb",
    "task": "#c2700a",
    "agent": "#3568d4",
    "send": "#3568d4",
    "environment": "#12876f",
    "model": "#7a5ad8",
    "outside": "#566074",
    "pass": "#1d8a3f",
    "fail": "#d1323b",
    "unknown": "#717b8c",
}
# For text from a run, in which `$` and `\` must not be interpreted as mathtext or TeX.
LITERAL_TEXT_STYLE: dict[str, Any] = {"parse_math": False, "usetex": False, "color": COLORS["text"]}


class Plot(Figure):
    """A figure that is not registered with pyplot, so it needs no display and no `close`."""

    def save(self, path: str | Path, dpi: int = 150) -> Path:
        """Write the figure atomically, to a file that only its owner can read.

        Args:
            path: The output file. Its suffix selects the format: .png, .svg or .pdf.
            dpi: The resolution of raster output.

        Returns:
            The file's path.

        Raises:
            BadInput: The suffix of `path` is not supported.
            DigTagError: The file cannot be written.
        """
        format = get_image_format(path)
        with open_output_file(Path(path)) as file:
            self.savefig(file, format=format, dpi=dpi, bbox_inches="tight")
        return Path(path)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100, bbox_inches="tight")
        return image.getvalue()


def get_image_format(path: str | Path) -> str:
    if (format := Path(path).suffix.lower()[1:]) not in ("png", "svg", "pdf"):
        raise BadInput(f"{path}: the file name of a plot must end in .png, .svg or .pdf")
    return format


def create_message_plot(text: str) -> Plot:
    """Return a placeholder figure that shows only `text`."""
    plot = Plot(figsize=(4, 0.6))
    plot.text(0.5, 0.5, text, ha="center", va="center", color=COLORS["muted"])
    return plot
