"""The languages in which a rule can be written."""
