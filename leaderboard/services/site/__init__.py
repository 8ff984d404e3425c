"""Operates the site: its database, backups, processes, tokens and rate limits."""
