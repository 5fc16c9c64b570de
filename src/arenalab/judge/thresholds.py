"""The numbers that the gates test against. docs/judge.md gives the reason for each."""

WANTED_EVENTS = 25
