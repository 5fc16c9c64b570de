"""The technical words of a report, each with its meaning for a reader who knows no statistics."""

# The text to look for, in lower case; the term as it is shown; its meaning.
_TERMS = (
    ("training", "Training bars", "The older bars, on which rules may be tried freely. Results on them flatter."),
    ("seal", "Sealed bars", "The newer bars, hidden while the rule was chosen. Only they can show an edge."),
    ("edge", "Edge", "A gain that comes from the rule itself, and not from luck or from the market's own move."),
    (
        "score",
        "Score",
        "How clearly the rule gains more than holding the market explains. 0 is no sign of an edge. In a single try, "
        "luck reaches 2 about 1 time in 44, and 3.2 about 1 time in 1,500.",
    ),
    ("hedged", "Hedged returns", "The rule's returns after costs, less what holding the market explains."),
    ("sharpe", "Sharpe ratio", "The yearly gain for each unit of risk. 0 is no gain, and 1 is good."),
    ("deflated", "Deflated Sharpe", "How sure it is that the training score beats the luckiest of all the attempts."),
    ("overfit", "Overfitting", "Choosing settings that suit the accidents of past bars, and fail on other bars."),
    ("median", "Median", "The middle one: half are better and half are worse."),
    ("gate", "Gate", "One pass or fail check. A rule survives only if it passes them all."),
    ("attempt", "Attempt", "One variant run on training bars. The more attempts, the better the luckiest one looks."),
    ("variant", "Variant", "The rule with one value for each of its params, which are its adjustable settings."),
    ("opening", "Opening", "One use of the sealed bars. A market has five, and each needs a higher score."),
    ("independent trade", "Independent trade", "A trade entered at least 5 bars after the last one counted."),
    ("buy-and-hold", "Buy-and-hold", "Buying on the first bar and never selling."),
    (" bp", "Basis point (bp)", "0.01%. Costs are given a side, which is one buy or one sell."),
)


def terms_in(text: str) -> list[tuple[str, str]]:
    """The terms that occur in the text, each with its meaning."""
    lower = text.lower()
    return [(term, meaning) for word, term, meaning in _TERMS if word in lower]
