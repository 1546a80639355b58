"""Teaching the surveyor: whole heads of any contrast, placed any way, with and without parts of their brain."""
