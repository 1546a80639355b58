"""Teaching the slice grader: clean stacks, artefacts whose effect is measured, and what scanners do afterwards."""
