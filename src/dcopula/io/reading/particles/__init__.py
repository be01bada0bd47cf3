"""Particles and haloes, with what their header says.

Whatever the format, a file is a set of named arrays (`named_arrays`), among which `particle_roles` finds the
positions, velocities and weights. A snapshot has such a set for each kind and file (`snapshot_kinds`).
"""

from dcopula.io.reading.particles.particle_opening import open_particles

__all__ = ["open_particles"]
