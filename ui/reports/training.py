"""The loss plot of a training."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from foundation.outputs import new_file
from labeling.learning.job import Trained


def write_loss_plot(trained: Trained) -> Path:
    steps, errors_px = np.transpose(trained.errors_px)
    window = np.ones(max(len(steps) // 25, 1))
    smooth = np.convolve(errors_px, window, "same") / np.convolve(np.ones(len(steps)), window, "same")
    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(steps, errors_px, color="#b9cde5", linewidth=0.8)
    axes.plot(steps, smooth, color="#2b6cb0")
    axes.set(xlabel="Step", ylabel="L1 loss on the training batches (px)", yscale="log")
    axes.grid(which="both", alpha=0.3)
    with new_file(path := trained.model.with_name("loss.png"), overwrite=True) as draft:
        figure.savefig(draft, dpi=110)
    return path
