"""Plots of runs and experiments, as matplotlib figures that notebooks display inline.

matplotlib is loaded only when this package is imported, and pyplot is never used.
"""

from dig_tag.plots.experiment_plots import experiment
from dig_tag.plots.figure import Plot
from dig_tag.plots.routing_plot import routing
from dig_tag.plots.timeline_plot import timeline
from dig_tag.plots.topology_plot import topology

__all__ = ["Plot", "experiment", "routing", "timeline", "topology"]
