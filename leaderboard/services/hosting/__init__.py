"""Hosted runs: requests and grants, an outside agent's steps, the site's answers, and the clocks."""
