"""What held-out log ratios show of how a learnt model's sequential test will fare."""
