"""Scoring, voting and robustness."""
