"""The curves of a sweep, as a picture."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from textshoal_batch.sweep import PANELS, Sweep
from textshoal_core.errors import TextshoalError

_FORMATS = (".png", ".svg", ".pdf")


def check_picture_path(path: str) -> None:
    if Path(path).suffix.lower() not in _FORMATS:
        raise TextshoalError(f"--plot is {path}; expected a file ending in {', '.join(_FORMATS)}.")
    Path(path).parent.mkdir(parents=True, exist_ok=True)


def draw_curves(sweep: Sweep, path: str) -> None:
    panels = [panel for panel in PANELS if panel[0] in sweep.choice]
    figure = Figure(figsize=(4.5 * len(panels), 3.5), layout="constrained")
    for index, (parameter, measure, title) in enumerate(panels, 1):
        curve, axes = sweep.curve(parameter, measure), figure.add_subplot(1, len(panels), index)
        axes.plot(list(curve), list(curve.values()), marker="o")
        axes.axvline(sweep.choice[parameter], color="grey", linestyle=":")
        axes.set(title=title, xlabel=parameter)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.savefig(path, dpi=130)
