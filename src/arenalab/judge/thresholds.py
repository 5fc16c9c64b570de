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

STEERED_TRIES = 1000
"""How many tries a Pine strategy that steers its score is taken to have had. Its sizes can vary only so far."""

SAME_RULE_CORRELATION = 0.5
"""Two rules whose hedged training returns correlate this well, either way, share a `seen_until`."""

LEAST_DEFLATED_SHARPE = 0.5
MOST_OVERFITTING = 0.5  # PBO, or else the loss share, must be under this
LATE_SHARE = 0.5  # of its sealed score, that a rule must keep when it fills one bar late on suspect opens
RULED_OUT_SHARPE = 0.5  # a rule is a mirage if the sealed bars show that its hedged Sharpe is under this
LOW_CHANCE = 0.1  # a forecast under this gets a warning
LONGEST_WAIT_YEARS = 30  # `more_bars` is null beyond this

JUDGE_VERSION = 2
"""Stored with each proof. It rises whenever the same bars and rule could get another verdict."""

LONGEST_MEMORY = 0.1
"""The share of its bars for which a rule that is not blind may wait for a condition, as BARSSINCE does."""

# The e-values that a forward test needs, before they are multiplied by the number of rules ever followed.
SUPPORTED = 20
GRADUATED = 1000

PENALTY = 0.75  # off a score in a research session, for each comparison and each exit after the first
