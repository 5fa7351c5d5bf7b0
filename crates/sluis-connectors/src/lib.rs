//! The sources, sinks and lookups of jobs.
