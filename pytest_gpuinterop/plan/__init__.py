"""What a run is to do, worked out from options and files before any driver loads."""
