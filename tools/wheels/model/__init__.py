"""What a wheel needs, what a user has, and the rules that compare the two."""
