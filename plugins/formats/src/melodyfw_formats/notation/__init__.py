"""What ABC, MusicXML and kern share: bars as they are written, in and out."""
