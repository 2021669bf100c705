"""What `lint` compares an operator list with."""
