use std::sync::Arc;
use std::time::Duration;

use sluis_hub::Principal;
use sluis_io::disk::{Fault, SimulatedDisk};
use sluis_jobs::{Destination, Input, Job, JobSet, Mode, Runner, Selection, Supervisor};
use sluis_rules::Dialect;
use tokio_util::sync::CancellationToken;

use crate::fixture::{drain, job, logs_of, name, numbers, numbers_in, open_hub, set, to};
use crate::outside::Table;

const SPLIT: &str =
    ".let even = * | where cast(n as int) % 2 = 0; .let odd = * | where cast(n as int) % 2 = 1; $even; $odd";

async fn run_until_the_power_fails(disk: &SimulatedDisk, jobs: &JobSet, calls: u64) -> SimulatedDisk {
    let (runner, stop) =
        (Runner::new(open_hub(disk).await, jobs.clone()).await.expect("it opens"), CancellationToken::new());
    disk.set_fault(Fault::DiesAfter(calls));
    let watch = async {
        while runner.statuses().all(|(_, status)| status.error.is_none()) {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        stop.cancel();
        std::future::pending().await
    };
    tokio::select! { () = runner.run(Mode::Drain, &stop) => {}, () = watch => {} }
    disk.cut_power()
}

fn cls_job(rule: &str) -> JobSet {
    let rule = Some(Arc::new(Dialect::Cls.compile(rule).expect("it compiles")));
    set([Job { rule, ..job("route", numbers(100), None, Vec::new()) }])
}

#[tokio::test(flavor = "multi_thread")]
async fn whenever_the_power_fails_a_topic_is_made_once_and_a_letter_is_replayed_once() {
    let to_topics = r#"log_auto_output(str_join("-", "t", op_mod(v("n"), 5)), "set")"#;
    let broken = cls_job(&format!(r#"t_if(op_gt(v("n"), 89), fields_set("n", ct_int(v("kept")))){}{to_topics}"#, '\n'));
    let selection = Selection { job: "route".into(), ..Selection::default() };
    let supervise =
        async |hub| Supervisor::new(hub, cls_job(to_topics), Arc::new(|_, _| unreachable!())).await.unwrap();
    for seed in 0..40 {
        let mut disk = SimulatedDisk::new(seed);
        for life in 0..3 {
            disk = run_until_the_power_fails(&disk, &broken, (seed + life * 13) % 40).await;
        }
        assert_eq!(drain(&open_hub(&disk).await, &broken).await[0].counts.failed, 11, "seed {seed}");
        disk = disk.cut_power();
        for life in 0..3 {
            let jobs = supervise(open_hub(&disk).await).await;
            disk.set_fault(Fault::DiesAfter((seed + life) % 12));
            drop(jobs.replay(&Principal::Root, selection.clone()).await);
            disk = disk.cut_power();
        }
        let hub = open_hub(&disk).await;
        supervise(hub.clone()).await.replay(&Principal::Root, selection.clone()).await.unwrap();
        assert_eq!(hub.all_logstores().unwrap().iter().filter(|own| own.origin.is_some()).count(), 5, "seed {seed}");
        for rest in 0..5 {
            assert_eq!(
                numbers_in(&hub, &format!("set/t-{rest}")).await,
                Vec::from_iter((rest..100).step_by(5)),
                "seed {seed}"
            );
        }
    }
}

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
            disk = run_until_the_power_fails(&disk, &jobs, (seed * 7 + life * 13) % 60).await;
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
