use sluis_store::*;

use crate::fixture::*;

#[tokio::test]
async fn of_racing_changes_one_wins() {
    let store = Machine::new(0).open();
    let outcomes = futures::future::join_all((0..20).map(|number| store.put("key", None, vec![number].into()))).await;
    assert_eq!(outcomes.iter().flatten().collect::<Vec<_>>(), [&store.get("key").unwrap().version]);
    assert_eq!(outcomes.iter().filter(|outcome| matches!(outcome, Err(CatalogError::Conflict { .. }))).count(), 19);
}

#[tokio::test]
async fn a_change_is_whole_or_not_at_all() {
    let store = Machine::new(0).open();
    let version = store.put("a/1", None, "x".into()).await.unwrap();
    store.put("b", None, "x".into()).await.unwrap();
    let create = |key: &str| Change { key: key.into(), expected: None, value: Some("y".into()) };
    store.apply(vec![create("a/2"), create("a/1")]).await.unwrap_err();
    assert_eq!(store.list("a/"), [("a/1".into(), Document { version, value: "x".into() })]);
}

#[tokio::test]
async fn ids_and_versions_are_not_reused_after_a_crash() {
    let mut machine = Machine::new(0);
    let store = machine.open();
    let ids = futures::future::try_join_all((0..3).map(|_| store.new_id())).await.unwrap();
    assert_eq!(ids, [1, 2, 3]);
    let first = store.put("key", None, "x".into()).await.unwrap();
    store.checkpoint().await.unwrap();
    store.delete("key", first).await.unwrap();
    machine.cut_power();
    let store = machine.open();
    let mut changes = store.changes();
    assert_eq!(store.new_id().await.unwrap(), 4);
    let again = store.put("key", None, "x".into()).await.unwrap();
    assert!(again > first && changes.has_changed().unwrap());
    assert_eq!(*changes.borrow_and_update(), again);
}
