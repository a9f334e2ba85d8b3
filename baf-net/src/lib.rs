//! Runs that span processes: nodes that agents move between, and ranks that step together.
