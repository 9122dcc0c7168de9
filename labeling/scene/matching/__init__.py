"""Space-time stereo: one disparity for each pixel from all the pairs at once, with its variance."""
