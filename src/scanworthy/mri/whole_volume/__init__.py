"""Running a stored model of the whole-volume kind: one 3D graph at 2 mm, for T1-weighted scans only.

`mri train` writes no such model any more. Those that users have, alone or inside a ranker, give what they gave.
"""
