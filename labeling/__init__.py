"""Labels, metrics and dataset layouts."""
