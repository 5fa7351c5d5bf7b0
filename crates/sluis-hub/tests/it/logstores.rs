use std::time::Duration;

use sluis_hub::{Action, HubError, LogstoreSettings, Principal, Start};
use sluis_store::{Cursor, ShardId, Store};

use crate::fixture::{Fixture, ROOT};

#[tokio::test]
async fn shards_divide_the_keys_and_the_last_key_has_one() {
    for (count, expected) in [(1, [0, 0, 0, 0]), (2, [0, 0, 1, 1]), (3, [0, 1, 1, 2]), (256, [0, 127, 128, 255])] {
        let Fixture { hub, name, .. } = &Fixture::new(count, &LogstoreSettings::default()).await;
        let logstore = hub.logstore_for(ROOT, Action::GetLogStore, name).unwrap();
        let keys = ["0".into(), format!("7{}", "f".repeat(31)), "8".into(), "F".repeat(32)];
        assert_eq!(keys.map(|key| logstore.shard_for(Some(key.parse().unwrap()), 0).shard.0), expected);
    }
}

#[tokio::test]
async fn logs_go_once_they_are_past_their_days() {
    let fixture = Fixture::new(1, &LogstoreSettings { ttl_days: 2, ..LogstoreSettings::default() }).await;
    fixture.write(None).await;
    fixture.store.checkpoint().await.unwrap();
    for (hours, begin) in [(47, 0), (2, 1)] {
        fixture.clock.advance(Duration::from_hours(hours));
        fixture.hub.tidy(&[]).await.unwrap();
        assert_eq!(fixture.hub.cursor(ROOT, &fixture.name, ShardId(0), Start::Begin).await.unwrap(), Cursor(begin));
    }
}

#[tokio::test]
async fn a_logstore_that_is_made_again_is_a_new_one() {
    let fixture = Fixture::new(1, &LogstoreSettings::default()).await;
    let Fixture { hub, name, store, .. } = &fixture;
    fixture.write(None).await;
    hub.delete_project(ROOT, &name.project).await.unwrap();
    assert_eq!(store.logstores().await.unwrap(), []);
    hub.ensure_logstore(ROOT, name, 1, &LogstoreSettings::default()).await.unwrap();
    assert_eq!(hub.cursor(ROOT, name, ShardId(0), Start::End).await.unwrap(), Cursor(0));
}

#[tokio::test]
async fn a_stranger_cannot_tell_what_exists() {
    let Fixture { hub, .. } = &Fixture::new(1, &LogstoreSettings::default()).await;
    for name in ["shop/raw", "shop/other", "other/raw"] {
        let asked = hub.logstore_for(&Principal::Anonymous, Action::GetLogStore, &name.parse().unwrap());
        assert!(matches!(asked, Err(HubError::Denied { .. })), "{asked:?}");
    }
}
