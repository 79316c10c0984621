"""A language model's reading of a diagnosis: classify, gather, conclude. Every id that it cites is checked."""
