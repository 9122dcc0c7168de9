"""What a recording shows of its own soundness."""
