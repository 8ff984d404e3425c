"""Verdicts on claims. `ledger` is the way in."""
