"""The jobs that find or check where the sensors of a recording sit."""
