//! Crashes, power loss and failing I/O for an unmodified process.
