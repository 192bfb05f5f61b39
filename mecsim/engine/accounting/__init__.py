"""From completions to outcomes, totals and columns."""
