//! Batches of logs, and the formats that they travel in.
