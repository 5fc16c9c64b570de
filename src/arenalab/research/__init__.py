"""The Lab's own search for rules: it proposes a rule, has the judge score it, and mutates the best."""
