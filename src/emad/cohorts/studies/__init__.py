"""A study's download to visits: its files, their rows as observations, those gathered by visit, and each one's scan.

A study's own module holds only its layouts: which tables it has, and what their columns and codes mean.
"""
