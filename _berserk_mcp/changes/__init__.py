"""Did it change? Detectors that compare typed telemetry before and after a moment. No I/O, no clock and no words."""
