"""Times the examples beside other tools that do the same work."""
