"""Recording a user's own tests, and running them in another process."""
