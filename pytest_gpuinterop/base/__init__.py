"""What every layer uses: records, errors, the trace, and child processes."""
