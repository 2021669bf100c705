"""Times a whole Hugging Face model, as it comes and converted."""
