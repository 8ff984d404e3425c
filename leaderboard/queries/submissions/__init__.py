"""Reads submissions, for their senders and their reviewers."""
