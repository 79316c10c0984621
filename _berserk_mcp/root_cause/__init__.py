"""From changes to a cause: whose trouble each change is, what explains what, and when it began.

    run.py -> locate.py (which window) -> onset.py (which split) -> changes/ -> blame.py -> ranking.py -> Diagnosis

report/answer.py then asks evidence.py what to show, impact.py who was hit, and history.py whether it came before.

rules.py says what each kind of change means. No sentence of an answer is made here: report/ makes them all.
"""
