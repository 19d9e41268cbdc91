"""Pictures of the report's numbers."""
