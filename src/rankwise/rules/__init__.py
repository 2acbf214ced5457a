"""Conditions, rules, edges and measures, which explanations and scorecards share."""
