"""Smoothing models with known parameters: their forms, their start values, and what they forecast."""
