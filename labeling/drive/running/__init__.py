"""Working through the frames: in batches, on a cluster, and in two passes."""
