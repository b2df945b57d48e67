"""Notes, keys, metres and chords; one melody and batches of many."""
