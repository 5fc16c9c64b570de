"""ArenaScript: the parser (start at `parser.parse`), the read-back in plain words, and the writer."""
