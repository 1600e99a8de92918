"""The devices: what each is, its limits on a launch, and how work is timed on it."""
