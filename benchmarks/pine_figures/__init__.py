"""Measures how exactly, how widely and how fast the Lab runs Pine."""
