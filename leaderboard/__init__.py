"""The site: a Django app over the harness."""
