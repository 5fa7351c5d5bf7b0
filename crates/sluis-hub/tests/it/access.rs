use serde_json::{Value, json};
use sluis_hub::{Action, Key, LogstoreSettings, Principal, ProjectSettings, Role};

use crate::fixture::{Fixture, ROOT};

impl Fixture {
    async fn policy(&self, name: &str, statements: Value) -> Result<(), String> {
        let policy = serde_json::from_value(json!({"Version": "1", "Statement": statements}))
            .map_err(|cause| cause.to_string())?;
        self.hub.set_policy(ROOT, name, Some(policy)).await.map_err(|cause| cause.to_string())
    }

    async fn key(&self, policies: &[&str]) -> (Principal, String) {
        let key = self
            .hub
            .create_key(ROOT, "", &Vec::from_iter(policies.iter().map(|&name| name.into())))
            .await
            .expect("it is made");
        (self.hub.sign_in(&key.id, &key.secret).expect("it is known"), key.id)
    }

    fn may(&self, who: &Principal) -> [bool; 2] {
        [Action::GetCursorOrData, Action::PostLogStoreLogs]
            .map(|action| self.hub.logstore_for(who, action, &self.name).is_ok())
    }
}

#[tokio::test]
async fn deny_comes_before_allow_and_a_role_adds_nothing() {
    let fixture = Fixture::new(1, &LogstoreSettings::default()).await;
    let denial = json!([{"Effect": "Deny", "Action": "log:post*", "Resource": "acs:log:cn-hangzhou:1:project/sho?/*"}]);
    fixture.policy("no-writes", denial).await.expect("it is valid");
    let (full, id) = fixture.key(&["AliyunLogFullAccess"]).await;
    let (reader, _) = fixture.key(&["no-writes", "AliyunLogFullAccess"]).await;
    fixture
        .hub
        .set_role(ROOT, "Viewer", Some(Role { policies: vec!["AliyunLogReadOnlyAccess".into()] }))
        .await
        .expect("it is made");
    let under =
        |who: &Principal, arn| Principal::Both([who.clone(), fixture.hub.role_named(arn).expect("it exists")].into());
    assert_eq!(fixture.may(&full), [true, true]);
    for who in
        [reader.clone(), under(&full, "acs:ram::1:role/viewer"), under(&reader, "acs:ram::1:role/AliyunLogETLRole")]
    {
        assert_eq!(fixture.may(&who), [true, false], "{who}");
    }
    assert!(fixture.hub.keys(&full).is_err() && fixture.hub.set_policy(ROOT, "no-writes", None).await.is_err());
    fixture.hub.change_key(ROOT, &id, |key| Some(Key { is_enabled: false, ..key })).await.expect("it is changed");
    assert!(fixture.may(&full) == [false, false] && fixture.hub.key_holder(&id).is_none());
}

#[tokio::test]
async fn a_list_has_only_what_the_key_may_get() {
    let fixture = Fixture::new(1, &LogstoreSettings::default()).await;
    fixture
        .hub
        .create_project(ROOT, &"other".parse().expect("a name"), &ProjectSettings::default())
        .await
        .expect("it is made");
    let statements = json!([
        {"Effect": "Allow", "Action": "log:ListProject", "Resource": "*"},
        {"Effect": "Allow", "Action": "log:*", "Resource": ["acs:log:*:*:project/shop", "acs:oss:*:*:*"]},
    ]);
    fixture.policy("shop", statements).await.expect("it is valid");
    let (who, _) = fixture.key(&["shop"]).await;
    assert_eq!(
        Vec::from_iter(fixture.hub.projects(&who).expect("it may").iter().map(|project| project.name.to_string())),
        ["shop"]
    );
    assert_eq!(
        Vec::from_iter(fixture.hub.taggable(&who, false).expect("it may").iter().map(ToString::to_string)),
        ["shop"]
    );
}

#[tokio::test]
async fn a_policy_that_would_not_mean_what_it_says_is_refused() {
    let fixture = Fixture::new(1, &LogstoreSettings::default()).await;
    for (statement, cause) in [
        (json!({"Effect": "Allow", "Action": "*", "Resource": "*", "Condition": {}}), "Condition"),
        (json!({"Effect": "Deny", "Action": "*", "Resource": "project/shop"}), "neither"),
        (json!({"Effect": "deny", "Action": "*", "Resource": "*"}), "Deny"),
    ] {
        assert!(
            fixture.policy("odd", json!([statement])).await.is_err_and(|error| error.contains(cause)),
            "{statement}"
        );
    }
}
