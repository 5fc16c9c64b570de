"""Computes a rule's indicators and conditions on every bar."""
