"""Standalone C programs that make one case's calls, for a driver's bug report."""
