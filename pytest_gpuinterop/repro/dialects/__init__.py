"""One module for each API, which says its calls in C."""
