"""Work on many files at once: fleets of recordings, and tensor files."""
