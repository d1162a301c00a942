"""Messages, refs, blocks and the fold policy. Pure: no I/O, no clock, no dialect."""
