//! The job description and the runner.
