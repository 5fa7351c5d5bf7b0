//! Projects, logstores and keys.
