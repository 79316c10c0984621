"""Evidence in, ranked hypotheses out. No I/O and no knowledge of Berserk."""
