"""Files in, typed voxels out."""
