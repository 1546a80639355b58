"""The names that the simulator, the networks and the tables share, in channel and column order."""

ARTEFACTS = ("motion", "noise", "blur", "wrap", "spike", "bias", "ghosting")
CAUSES = ("task", *ARTEFACTS)
CONTRASTS = ("T1w", "T2w", "FLAIR", "other")
