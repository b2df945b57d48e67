"""How good an individual is: by the paper, or by agents fitted to the corpus."""
