"""What the judge must check of a Pine strategy, which can do things that ArenaScript cannot."""
