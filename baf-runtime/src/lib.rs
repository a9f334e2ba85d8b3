//! Runs Jubi programs: the heap, agents, accelerators and the Jubi library.
