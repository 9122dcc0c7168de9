"""What a recording is once opened, whatever its source."""
