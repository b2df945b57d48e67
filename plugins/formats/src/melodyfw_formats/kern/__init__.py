"""Humdrum's **kern, in which each column is a voice and time runs down the page."""
