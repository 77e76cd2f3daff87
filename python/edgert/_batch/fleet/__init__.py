"""Works through a folder of recordings in other processes, and resumes where a run was killed."""
