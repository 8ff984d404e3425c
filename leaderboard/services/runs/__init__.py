"""Stores, publishes and reverifies runs."""
