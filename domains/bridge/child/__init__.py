"""Runs under the Python of a tau2 installation (3.10 or later), and so imports nothing of Tauboard's."""
