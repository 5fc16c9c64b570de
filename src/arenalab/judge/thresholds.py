"""The numbers that the gates test against. docs/judge.md gives the reason for each."""

OPENING_SCORES = (3.2, 3.8, 4.3, 4.7, 5.1)
"""The sealed score that each of a market's five openings needs. Their normal tails sum to 0.77 in 1,000."""

# Independent trades on the sealed bars.
WANTED_EVENTS = 25  # expected, for a variant to be preferred in the choice and kept in a search
EXPECTED_EVENTS = 15  # expected, for the seal to open
SEALED_EVENTS = 20  # made, for the rule to survive

FOLDS = 5
GAINING_FOLDS = 3

MOST_NUMBERS = 24
"""The most numbers in a rule that is not blind: too few to list 20 single bars and pass the training gates too."""
