"""What an on-call engineer knows, as data. phrases.py explains the notation."""
