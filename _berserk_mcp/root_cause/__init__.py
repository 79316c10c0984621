"""From changes to a cause: whose trouble each change is, what explains what, and when it began.

    changes -> blame.py -> Clue -> ranking.py -> Candidate -> run.py -> Diagnosis

rules.py says what each kind of change means. No sentence of an answer is made here: report/ makes them all.
"""
