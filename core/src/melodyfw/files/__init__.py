"""Reading and writing melodies: MIDI, typed notes, whole corpora and stored arrays."""
