"""MusicXML, and through the same reader kern."""
