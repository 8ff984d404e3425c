"""Reads runs, their tasks, their trials and their transcripts."""
