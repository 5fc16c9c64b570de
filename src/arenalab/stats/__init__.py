"""Statistics on arrays of returns. Nothing here knows about rules, datasets or the ledger."""
