"""Integers, floats and decimals."""
