"""What the local servers share: tokens, guards, serving and the viewer's scripts."""
