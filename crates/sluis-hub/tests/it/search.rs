use serde_json::json;
use sluis_hub::{Action, Answer, LogstoreSettings, Question};
use sluis_log::{Batch, Field};

use crate::fixture::{Fixture, ROOT};

const LOGS: usize = 6000;

/// About six blocks over two shards. Times go back and forth, and one log has the word `needle`.
async fn filled() -> Fixture {
    let (fixture, padding) = (Fixture::new(2, &LogstoreSettings::default()).await, "x".repeat(1000));
    fixture
        .hub
        .set_index(ROOT, Action::CreateIndex, &fixture.name, Some(json!({"line": {}})))
        .await
        .expect("it is made");
    for first in (0..LOGS).step_by(100) {
        let (texts, mut logs) =
            (Vec::from_iter((first..first + 100).map(|n| [n, time_of(n)].map(|part| part.to_string()))), Batch::new());
        for [n, time] in &texts {
            logs.push([
                Field::new("__time__", time),
                Field::new("n", n),
                Field::new("text", if n == "1234" { "a Needle" } else { &padding }),
            ]);
        }
        fixture.write_logs(None, &logs).await;
    }
    fixture
}

fn time_of(n: usize) -> usize {
    1000 + n / 7 + n % 3
}

async fn ask(
    fixture: &Fixture,
    query: &str,
    places: std::ops::Range<usize>,
    is_reversed: bool,
) -> (Vec<usize>, Answer) {
    let question = Question { query: query.into(), times: 0..i128::MAX, topic: None, places, is_reversed };
    let answer = fixture.hub.search(ROOT, &fixture.name, question).await.expect("it is answered");
    let number = |row: &sluis_hub::Row| {
        row.iter().find(|field| field.0 == "n").and_then(|field| field.1.parse().ok()).expect("it has one")
    };
    (answer.rows.iter().map(number).collect(), answer)
}

#[tokio::test]
async fn summaries_change_the_effort_and_not_the_answer() {
    let (fixture, mut pages) = (filled().await, Vec::new());
    for _ in 0..2 {
        for (query, is_reversed) in
            [("needle", false), ("*", false), ("not needle", true), ("* | where n like '%00'", true)]
        {
            pages.push(ask(&fixture, query, usize::from(query != "needle") * 30..130, is_reversed).await);
        }
        fixture.hub.summarise().await.expect("they are made");
    }
    let (plain, summarised) = pages.split_at(4);
    assert!(plain.iter().zip(summarised).all(|(one, other)| one.0 == other.0));
    assert_eq!(Vec::from_iter(plain.iter().map(|page| page.0.len())), [1, 100, 100, 29]);
    assert!(
        plain[1].0.iter().map(|&n| time_of(n)).is_sorted() && plain[2].0.iter().rev().map(|&n| time_of(n)).is_sorted()
    );
    assert_eq!(
        Vec::from_iter([&plain[0], &summarised[0]].map(|page| (page.1.effort.blocks, page.1.effort.blocks_read))),
        [(0, 0), (4, 1)]
    );
}

#[tokio::test]
async fn pages_neither_repeat_nor_skip() {
    let (fixture, mut paged) = (filled().await, Vec::new());
    for offset in [0, 100, 200] {
        paged.extend(ask(&fixture, "*", offset..offset + 100, true).await.0);
    }
    assert_eq!(paged, ask(&fixture, "*", 0..300, true).await.0);
}

#[tokio::test]
async fn a_query_that_runs_out_of_memory_says_so() {
    let fixture = filled().await;
    for (query, places, is_cut_short) in
        [("* | select count(*) as n", 0..1, false), ("* | sort text", 0..1, true), ("*", 5000..5001, true)]
    {
        assert_eq!(ask(&fixture, query, places, false).await.1.effort.is_cut_short, is_cut_short, "{query}");
    }
}
