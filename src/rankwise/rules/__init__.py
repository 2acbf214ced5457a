"""Conditions and rules: how they are binned, searched for, measured, and written as SQL."""
