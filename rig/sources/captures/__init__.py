"""Packet captures and NCOM logs."""
