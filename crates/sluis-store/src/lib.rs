//! The store of logs and the catalog, with their local backend.
