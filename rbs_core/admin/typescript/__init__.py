"""Writes TypeScript types from JSON Schemas, for `rbs-core types` and for the client of core's own actions."""
