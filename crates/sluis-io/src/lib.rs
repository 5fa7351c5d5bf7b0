//! The outside world, behind seams that tests can break.
