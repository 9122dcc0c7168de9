"""Geometry, camera models, boards, solvers and rectification."""
