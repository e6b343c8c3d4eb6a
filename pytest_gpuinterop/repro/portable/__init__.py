"""Reproducers from templates, which ask at run time what a recording would have known."""
