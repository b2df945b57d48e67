"""What a composer can ask of a melody, and the words for it."""
