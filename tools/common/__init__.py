"""What more than one tool needs."""
