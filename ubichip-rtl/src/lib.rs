//! Writes Verilog for a chip description, and runs it in lock step with the simulator.
