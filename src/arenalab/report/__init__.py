"""Renders proofs, research sessions and charts as HTML pages that open offline, and charts as PNG pictures."""
