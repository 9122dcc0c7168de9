"""The learned parts. Training needs torch; the shipped networks run in onnxruntime alone."""
