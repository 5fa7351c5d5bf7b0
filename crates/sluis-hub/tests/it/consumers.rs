use std::time::Duration;

use sluis_hub::{Checkpoint, Cut, HubError, Kind, LogstoreSettings};
use sluis_io::Clock;
use sluis_store::{Cursor, ShardId};

use crate::fixture::{Fixture, ROOT};

const TIMEOUT: u32 = 30;

impl Fixture {
    async fn with_group(shards: u32, is_ordered: bool) -> Self {
        let fixture = Self::new(shards, &LogstoreSettings::default()).await;
        fixture.hub.create_group(ROOT, &fixture.name, "readers", TIMEOUT, is_ordered).await.expect("it is made");
        fixture
    }

    async fn beat(&self, consumer: &str, listed: &[u32]) -> Vec<u32> {
        let listed = Vec::from_iter(listed.iter().copied().map(ShardId));
        let granted = self.hub.heartbeat(ROOT, &self.name, "readers", consumer, &listed).await;
        granted.expect("the group exists").iter().map(|shard| shard.0).collect()
    }

    async fn save(&self, consumer: &str, shard: u32, cursor: u64) -> Result<(), HubError> {
        let checkpoint = Checkpoint { cursor: Cursor(cursor), consumer: consumer.into(), saved: self.clock.now() };
        self.hub.save_checkpoint(ROOT, &self.name, "readers", ShardId(shard), checkpoint, false).await
    }

    async fn split(&self, shard: u32) {
        self.hub.split_shard(ROOT, &self.name, ShardId(shard), Cut::Evenly(2)).await.expect("it is split");
    }
}

#[tokio::test]
async fn a_parent_that_never_had_logs_holds_no_child_back() {
    let group = Fixture::with_group(1, true).await;
    assert_eq!(group.beat("a", &[]).await, [0]);
    group.split(0).await;
    group.write(None).await;
    assert_eq!(group.beat("a", &[0]).await, [0, 1, 2]);
}

#[tokio::test]
async fn in_order_a_shard_waits_for_all_its_ancestors() {
    let group = Fixture::with_group(1, true).await;
    group.write(None).await;
    group.split(0).await;
    group.split(1).await;
    assert_eq!(group.beat("a", &[]).await, [0]);
    group.save("a", 0, 1).await.expect("it is saved");
    assert_eq!(group.beat("a", &[0]).await, [0, 1, 2, 3, 4]);
}

#[tokio::test]
async fn a_shard_moves_only_once_its_holder_has_let_go() {
    let group = Fixture::with_group(2, false).await;
    assert_eq!(group.beat("a", &[]).await, [0, 1]);
    for _ in 0..5 {
        assert_eq!((group.beat("b", &[]).await, group.beat("a", &[0, 1]).await), (vec![], vec![0]));
        group.clock.advance(Duration::from_secs(1));
    }
    assert!(matches!(group.save("b", 1, 9).await, Err(HubError::NotHolder(..))));
    group.save("a", 1, 7).await.expect("it still holds the shard");
    assert_eq!((group.beat("a", &[0]).await, group.beat("b", &[]).await), (vec![0], vec![1]));
    let checkpoints = group.hub.checkpoints(ROOT, &group.name, "readers").expect("the group exists");
    assert_eq!(
        Vec::from_iter(checkpoints.into_iter().map(|(_, saved)| saved.map(|saved| saved.cursor))),
        [None, Some(Cursor(7))]
    );

    group.clock.advance(Duration::from_secs((TIMEOUT + 1).into()));
    assert_eq!(group.beat("b", &[1]).await, [0, 1]);
    assert!(matches!(group.save("a", 0, 1).await, Err(HubError::Missing(Kind::Consumer, _))));
}

#[tokio::test]
async fn after_a_restart_consumers_keep_what_they_list() {
    let group = Fixture::with_group(2, false).await;
    assert_eq!([group.beat("a", &[1]).await, group.beat("b", &[0]).await], [[1], [0]]);
}

#[tokio::test]
async fn a_shard_that_stays_busy_is_split_once_it_is_old_enough() {
    let settings = LogstoreSettings { auto_split: true, max_split_shards: 2, ..LogstoreSettings::default() };
    let (fixture, mut counts) = (Fixture::new(1, &settings).await, Vec::new());
    for minute in 0..45 {
        for _ in 0..if minute == 13 { 0 } else { 20 } {
            fixture.write(None).await;
        }
        fixture.hub.split_busy_shards().await.expect("it looks");
        counts.push(fixture.hub.all_logstores().expect("they are listed")[0].writable().count());
        fixture.clock.advance(Duration::from_mins(1));
    }
    assert_eq!(counts, [vec![1; 18], vec![2; 27]].concat());
}
