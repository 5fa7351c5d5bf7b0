//! A job's state has one holder at a time: the running job, or a replay or a rewind for which it steps aside.

use tokio::sync::{Mutex, MutexGuard, Notify};
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub(crate) struct Turn {
    /// It is handed on in the order that it was asked for.
    held: Mutex<()>,
    wanted: Notify,
}

impl Turn {
    /// Makes the job commit what it has in hand, and wait until the guard is dropped.
    pub(crate) async fn claim(&self) -> MutexGuard<'_, ()> {
        if let Ok(guard) = self.held.try_lock() {
            return guard;
        }
        // In the queue first, so that the job cannot take the turn back.
        futures::join!(self.held.lock(), async { self.wanted.notify_one() }).0
    }

    /// Does work that ends soon after `pause` is cancelled, and cancels that if the turn is claimed.
    pub(crate) async fn hold<T>(&self, pause: &CancellationToken, work: impl Future<Output = T>) -> T {
        let _guard = self.held.lock().await;
        let give_way = async {
            self.wanted.notified().await;
            pause.cancel();
            std::future::pending().await
        };
        tokio::select! { done = work => done, never = give_way => never }
    }
}
