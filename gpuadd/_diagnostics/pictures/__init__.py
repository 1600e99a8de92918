"""Pictures of a launch, one to a file. `choice` picks those that explain a list of findings."""
