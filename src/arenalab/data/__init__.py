"""Imports and stores bars, and keeps the sealed ones hidden."""
