"""The store: models, tables, the journal and the lease."""
