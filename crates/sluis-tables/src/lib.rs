//! Logs into typed rows, and rows into tables.
