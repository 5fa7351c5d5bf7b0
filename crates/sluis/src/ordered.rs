//! Work on several threads whose results keep their order, in bounded memory.

use std::num::NonZero;
use std::sync::mpsc;

/// Calls `finish` with what `work` makes of each item, in order. It stops at the first error of either side.
pub(crate) fn for_each<Item: Send, Made: Send>(
    threads: NonZero<usize>,
    mut next: impl FnMut() -> anyhow::Result<Option<Item>>,
    work: impl Fn(Item) -> Made + Sync,
    mut finish: impl FnMut(Made) -> anyhow::Result<()> + Send,
) -> anyhow::Result<()> {
    if threads.get() == 1 {
        while let Some(item) = next()? {
            finish(work(item))?;
        }
        return Ok(());
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build()?;
    let (queue, queued) = mpsc::sync_channel::<mpsc::Receiver<Made>>(2 * threads.get());
    std::thread::scope(|threads| {
        let finisher = threads.spawn(move || queued.iter().try_for_each(|result| finish(result.recv()?)));
        let started = pool.in_place_scope(|scope| {
            while let Some(item) = next()? {
                let (sender, result) = mpsc::sync_channel(1);
                if queue.send(result).is_err() {
                    break;
                }
                let work = &work;
                scope.spawn(move |_| drop(sender.send(work(item))));
            }
            Ok(())
        });
        drop(queue);
        finisher.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(started)
    })
}
