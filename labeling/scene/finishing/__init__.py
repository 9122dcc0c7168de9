"""From measured disparities to labels: cleaning, smoothing, warping, and how flat the planes come out."""
