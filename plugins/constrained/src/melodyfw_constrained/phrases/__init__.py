"""The rule-and-probability method of Kang (2025): phrases that develop one another."""
