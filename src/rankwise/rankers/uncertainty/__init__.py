"""How sure a prediction is, worked out from the pairwise probabilities of any ranker."""
