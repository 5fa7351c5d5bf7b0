use std::sync::Arc;
use std::time::Duration;

use sluis_io::disk::{Fault, SimulatedDisk};
use sluis_jobs::{Destination, Input, Mode, Runner};
use tokio_util::sync::CancellationToken;

use crate::fixture::{drain, job, logs_of, name, numbers, numbers_in, open_hub, set, to};
use crate::outside::Table;

const SPLIT: &str =
    ".let even = * | where cast(n as int) % 2 = 0; .let odd = * | where cast(n as int) % 2 = 1; $even; $odd";

#[tokio::test(flavor = "multi_thread")]
async fn whenever_the_power_fails_each_log_has_its_effect_once() {
    for seed in 0..40 {
        let (mut disk, table) = (SimulatedDisk::new(seed), Table::default());
        let jobs = set([
            job(
                "ship",
                Input::Logstore(name("odd")),
                None,
                vec![(None, Destination::Outside(Arc::new(table.clone())))],
            ),
            job(
                "split",
                Input::Logstore(name("raw")),
                Some(SPLIT),
                vec![(Some("even"), to("even")), (Some("odd"), to("odd"))],
            ),
            job("collect", numbers(400), None, vec![(None, to("raw"))]),
        ]);
        for life in 1..4 {
            let (hub, stop) = (open_hub(&disk).await, CancellationToken::new());
            let runner = Runner::new(hub.clone(), jobs.clone()).await.unwrap();
            disk.set_fault(Fault::DiesAfter((seed * 7 + life * 13) % 60));
            let watch = async {
                while runner.statuses().all(|(_, status)| status.error.is_none()) {
                    tokio::time::sleep(Duration::from_millis(1)).await;
                }
                stop.cancel();
                std::future::pending().await
            };
            tokio::select! { () = runner.run(Mode::Drain, &stop) => {}, () = watch => {} }
            disk = disk.cut_power();
        }

        let hub = open_hub(&disk).await;
        let counts: Vec<_> = drain(&hub, &jobs).await.into_iter().map(|status| status.counts).collect();
        assert_eq!(numbers_in(&hub, "even").await, Vec::from_iter((0..400).step_by(2)), "seed {seed}");
        assert_eq!(table.published(), Vec::from_iter((1..400).step_by(2).filter(|&n| n != 13)), "seed {seed}");
        assert_eq!(logs_of(&hub, "dead").await.len(), 2, "seed {seed}");
        let sums = counts
            .iter()
            .map(|counts| [counts.read, counts.passed, counts.failed, counts.delivered(), counts.rejected()]);
        assert_eq!(
            Vec::from_iter(sums),
            [[200, 200, 0, 199, 1], [400, 400, 0, 400, 0], [401, 400, 1, 400, 0]],
            "seed {seed}"
        );
    }
}
