"""The recorder as a process that windows attach to."""
