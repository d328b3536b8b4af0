"""The parts of standalone HTML. `viewer.queries.standalone` puts them together."""
