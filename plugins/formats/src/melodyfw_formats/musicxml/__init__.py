"""MusicXML scores and lead sheets."""
