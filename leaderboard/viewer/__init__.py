"""What the trial pages and the trial API show, built from a transcript and its replay. It reads no database."""
