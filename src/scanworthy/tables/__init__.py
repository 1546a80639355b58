"""Tables in and out, and the one rule for who is a patient."""
