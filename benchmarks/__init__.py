"""dcopula beside its peers. See docs/speed.md."""
