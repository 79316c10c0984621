"""The functions that compiled SQL calls for what SQLite lacks or does differently.

They take and give values as SQL holds them (see values.py), and give None for what has no answer. A module is
imported only by a query that needs it.
"""
