"""`--report html`: one file to read, see and hear."""
