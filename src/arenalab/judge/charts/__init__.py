"""Patterns and chart data, on training bars."""
