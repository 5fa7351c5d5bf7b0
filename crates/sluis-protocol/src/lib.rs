//! The wire protocol of Simple Log Service.
