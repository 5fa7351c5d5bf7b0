use std::path::Path;
use std::time::Duration;

use futures::FutureExt;
use sluis_io::disk::Fault;
use sluis_io::{Clock, Disk};
use sluis_store::*;

use crate::fixture::*;

const DAY: Duration = Duration::from_hours(24);

#[tokio::test]
async fn a_group_reads_back_the_same_from_the_journal_and_from_a_segment() {
    let machine = Machine::new(0);
    let store = machine.open();
    let clients = [None, "10.0.0.1".parse().ok(), "2001:db8::1".parse().ok()];
    for client in clients {
        store.append(Append { client, ..append(shard(1, 0), "abc") }).await.unwrap();
    }
    let expected: Vec<_> = (0..)
        .zip(clients)
        .map(|(number, client)| Envelope {
            cursor: Cursor(number),
            arrived: machine.clock.now(),
            client,
            logs_before: 2 * number,
            group: append(shard(1, 0), "abc").group,
        })
        .collect();
    assert_eq!(envelopes(&store, shard(1, 0)).await, expected);
    store.checkpoint().await.unwrap();
    assert_eq!(envelopes(&store, shard(1, 0)).await, expected);
    drop(store);
    assert_eq!(envelopes(&machine.open(), shard(1, 0)).await, expected);
}

#[tokio::test]
async fn a_page_keeps_to_its_limits_but_is_never_empty_before_the_end() {
    let store = Machine::new(0).open();
    for text in ["aaaa", "bbbb", "cccc"] {
        store.append(append(shard(1, 0), text)).await.unwrap();
    }
    for _ in ["journal", "segment"] {
        for (from, groups, bytes, next) in
            [(0, 2, 99, 2), (0, 9, 8, 2), (1, 9, 1, 2), (0, 0, 99, 0), (3, 9, 99, 3), (7, 9, 99, 7)]
        {
            let page = store.read(shard(1, 0), Cursor(from), ReadLimits { groups, bytes }).await.unwrap();
            assert_eq!((page.next, page.groups.len() as u64), (Cursor(next), next - from));
        }
        store.checkpoint().await.unwrap();
    }
}

#[tokio::test]
async fn a_time_finds_the_first_group_that_arrived_then_or_later() {
    let machine = Machine::new(0);
    let (store, start) = (machine.open(), machine.clock.now());
    for number in 0..10 {
        store.append(append(shard(1, 0), "x")).await.unwrap();
        machine.clock.advance(Duration::from_hours(2));
        if number == 6 {
            store.checkpoint().await.unwrap();
        }
    }
    for hours in 0..24 {
        let found = store.cursor_at(shard(1, 0), start + Duration::from_hours(hours)).await.unwrap();
        assert_eq!(found, Cursor(hours.div_ceil(2).min(10)), "{hours}");
    }
}

#[tokio::test]
async fn arrival_never_runs_backwards() {
    let machine = Machine::new(0);
    let (store, start) = (machine.open(), machine.clock.now());
    store.append(append(shard(1, 0), "x")).await.unwrap();
    machine.clock.set(start - DAY);
    store.append(append(shard(1, 0), "y")).await.unwrap();
    assert_eq!(envelopes(&store, shard(1, 0)).await[1].arrived, start);
}

#[tokio::test]
async fn trimming_frees_old_groups_and_keeps_cursors_and_counts() {
    let mut machine = Machine::new(0);
    let store = machine.open();
    for text in ["monday", "tuesday", "wednesday"] {
        store.append(append(shard(1, 0), text)).await.unwrap();
        store.append(append(shard(2, 0), text)).await.unwrap();
        machine.clock.advance(DAY);
    }
    store.trim(LogstoreId(1), expiring(machine.clock.now() - DAY)).await.unwrap();
    assert_eq!(machine.disk.list(Path::new("/data/store/logstores/1/0")).unwrap().len(), 2);
    machine.cut_power();
    let store = machine.open();
    assert_eq!(texts(&store, shard(1, 0)).await, ["wednesday"]);
    assert_eq!(texts(&store, shard(2, 0)).await.len(), 3);
    assert_eq!(store.bounds(shard(1, 0)).await.unwrap().begin, Mark { cursor: Cursor(2), logs: 4 });

    store.trim(LogstoreId(1), expiring(machine.clock.now())).await.unwrap();
    store.append(append(shard(1, 0), "thursday")).await.unwrap();
    store.checkpoint().await.unwrap();
    assert_eq!(envelopes(&store, shard(1, 0)).await[0].end(), Mark { cursor: Cursor(4), logs: 8 });
}

#[tokio::test]
async fn a_deleted_logstore_leaves_no_files() {
    let mut machine = Machine::new(0);
    let store = machine.open();
    for logstore in [1, 2] {
        store.append(append(shard(logstore, 3), "x")).await.unwrap();
    }
    store.checkpoint().await.unwrap();
    store.append(append(shard(1, 3), "y")).await.unwrap();
    store.delete_logstore(LogstoreId(1)).await.unwrap();
    machine.cut_power();
    assert_eq!(machine.open().logstores().await.unwrap(), [LogstoreId(2)]);
    assert_eq!(machine.disk.list(Path::new("/data/store/logstores")).unwrap(), ["2"]);
}

#[tokio::test]
async fn a_waiter_wakes_for_its_own_shards_only() {
    let store = Machine::new(0).open();
    let positions = [(shard(1, 0), Cursor(0)), (shard(2, 0), Cursor(0))];
    let mut waiting = store.wait(&positions);
    assert!((&mut waiting).now_or_never().is_none());
    store.append(append(shard(1, 1), "other")).await.unwrap();
    assert!((&mut waiting).now_or_never().is_none());
    store.append(append(shard(2, 0), "mine")).await.unwrap();
    waiting.await;
}

#[tokio::test]
async fn writers_that_wait_together_share_a_sync() {
    let machine = Machine::new(0);
    let store = machine.open();
    machine.disk.set_fault(Fault::SlowSync(Duration::from_millis(50)));
    let before = machine.disk.syncs();
    let writes = (0..64).map(|number| store.append(append(shard(number, 0), "x")));
    futures::future::try_join_all(writes).await.unwrap();
    assert!(machine.disk.syncs() - before <= 6);
}
