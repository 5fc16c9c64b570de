"""Imports and stores bars, and owns the seal."""
