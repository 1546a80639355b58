"""Training the brain MRI model: a task network, a teacher per artefact, a student, and a grader."""
