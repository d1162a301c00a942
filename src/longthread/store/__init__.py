"""Everything that is kept, in SQL. One module for each kind of thing."""
