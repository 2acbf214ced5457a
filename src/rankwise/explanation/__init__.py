"""Explain a ranked list: ends -> attributes -> conditions -> search -> rules."""
