"""GuideNet and its training. Everything here imports torch."""
