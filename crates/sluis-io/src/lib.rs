//! The outside world, behind seams that tests can break.

mod backoff;
mod blocking;
mod clock;
pub mod disk;
mod objects;
mod secret;

pub use backoff::Backoff;
pub use blocking::blocking;
pub use clock::{Clock, ManualClock, SystemClock};
pub use disk::{Disk, RealDisk};
pub use objects::{FolderOfObjects, Objects};
pub use secret::Secret;
