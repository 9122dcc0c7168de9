"""Pairs whose disparity is known exactly."""

import cv2
import numpy as np


def texture(height, width, seed=0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(height, width)), (0, 0), 1)
    return (128 + 40 * noise / noise.std()).clip(0, 255)


def shifted_pair(disparity, height=100, width=300):
    """A wall. It is moved by a phase shift, which favours no fraction of a pixel."""
    margin = int(abs(disparity)) + 8
    wall = texture(height, width + 2 * margin)
    turn = np.exp(2j * np.pi * np.fft.rfftfreq(wall.shape[1]) * disparity)
    views = wall, np.fft.irfft(np.fft.rfft(wall) * turn, wall.shape[1])
    return [np.rint(view[:, margin:-margin]).clip(0, 255).astype(np.uint8) for view in views]


def share_found(found, disparity, tolerance=0.5):
    """Among the pixels that both cameras see."""
    columns = np.arange(found.shape[1]) - disparity
    return np.mean(abs(found - disparity)[:, (columns >= 0) & (columns < found.shape[1])] < tolerance)
