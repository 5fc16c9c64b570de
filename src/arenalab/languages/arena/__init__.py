"""ArenaScript: text to a checked rule, its canonical form and its read-back."""
