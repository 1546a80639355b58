"""3D scans, with their geometry."""
