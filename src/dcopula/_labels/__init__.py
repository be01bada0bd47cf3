"""Time, place, and matching two inputs."""
