"""Capturing a lab scene, step by step."""
