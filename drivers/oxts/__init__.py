"""OXTS inertial navigation units, which speak NCOM."""
