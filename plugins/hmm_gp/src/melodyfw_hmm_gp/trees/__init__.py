"""Genetic programming on trees that divide time."""
