use std::fs::{self, OpenOptions};
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use sluis_connectors::FileSource;
use sluis_jobs::{ConnectorError, Mode, Position, Source, SourceReader};
use sluis_log::text::{Format, TextFormat, TextSettings};
use sluis_log::{Arena, Needs};
use tempfile::TempDir;

/// A folder, and a job that reads it.
struct Scene {
    folder: TempDir,
    source: FileSource,
    mode: Mode,
    /// The job is stopped between one reading and the next.
    restarts: bool,
    reader: Option<Box<dyn SourceReader>>,
    position: Position,
}

impl Scene {
    fn new(pattern: &str, format: Format, mode: Mode, restarts: bool) -> Self {
        let folder = TempDir::with_prefix("[logs] ").expect("a folder");
        let format = TextFormat::new(&TextSettings { format, ..TextSettings::default() }).expect("a format");
        let source = FileSource::new(&[pattern.into()], folder.path(), format).expect("a pattern");
        Self { folder, source, mode, restarts, reader: None, position: Position::new() }
    }

    /// Following, following with restarts, and draining.
    fn all(pattern: &str) -> [Self; 3] {
        [(Mode::Follow, false), (Mode::Follow, true), (Mode::Drain, true)]
            .map(|(mode, restarts)| Self::new(pattern, Format::Text, mode, restarts))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn append(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let file = OpenOptions::new().create(true).append(true).open(self.path(name));
        file.and_then(|mut file| file.write_all(bytes.as_ref())).expect("it is written");
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).expect("it is renamed");
    }

    /// The last field of each log that is new, a line for each, and how the reading ended.
    async fn try_read(&mut self) -> (String, Result<(), ConnectorError>) {
        let mut reader = match self.reader.take() {
            Some(reader) if !self.restarts => reader,
            _ => self.source.open(self.position.clone(), self.mode).await.expect("it opens"),
        };
        let mut text = String::new();
        loop {
            let piece = match reader.next(sluis_jobs::PIECE_BYTES).await {
                Ok(Some(piece)) => piece,
                ended => {
                    self.reader = Some(reader);
                    return (text, ended.map(drop));
                }
            };
            let arena = Arena::new();
            for decoded in piece.chunk.iter().map(|chunk| chunk.decode(&arena, &Needs::All)) {
                assert_eq!(decoded.unreadable, []);
                let values = decoded.logs.iter().filter_map(|log| log.fields().last()?.value);
                text.extend(values.map(|value| String::from_utf8_lossy(value) + "\n"));
            }
            for (key, value) in piece.advance {
                self.position.remove(&key);
                self.position.extend(value.map(|value| (key, value)));
            }
        }
    }

    async fn expect(&mut self, lines: &str) {
        let (text, ended) = self.try_read().await;
        ended.expect("it reads");
        let [mut got, mut expected] = [&text, lines].map(|text| Vec::from_iter(text.lines()));
        got.sort_unstable();
        expected.sort_unstable();
        assert!(
            got == expected,
            "{} lines, not {} ({:?}, restarts: {})",
            got.len(),
            expected.len(),
            self.mode,
            self.restarts
        );
    }
}

fn lines(numbers: Range<u32>) -> String {
    numbers.map(|number| format!("order={number} status=paid\n")).collect()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).expect("it is zipped")
}

/// Pitfall F1.
#[tokio::test]
async fn a_renamed_file_gives_its_late_lines_and_nothing_twice() {
    for mut scene in Scene::all("shop.log*") {
        scene.append("shop.log", lines(0..500));
        scene.expect(&lines(0..500)).await;
        scene.rename("shop.log", "shop.log.1");
        scene.append("shop.log.1", lines(500..503));
        scene.append("shop.log", lines(503..523));
        scene.expect(&lines(500..523)).await;
        scene.expect("").await;
    }
}

/// Pitfall F2.
#[tokio::test]
async fn a_line_is_never_given_in_pieces() {
    for restarts in [false, true] {
        let mut scene = Scene::new("*", Format::Text, Mode::Follow, restarts);
        scene.append("shop.log", "order=7 sta");
        let paused = std::time::SystemTime::now() - std::time::Duration::from_secs(60);
        fs::File::open(scene.path("shop.log")).unwrap().set_modified(paused).unwrap();
        scene.expect("").await;
        let long = "x".repeat(70_000);
        scene.append("shop.log", format!("tus=paid\n{long}\n"));
        scene.expect(&format!("order=7 status=paid\n{long}\n")).await;
    }
}

#[tokio::test]
async fn draining_takes_an_unfinished_line_and_what_is_added_is_another() {
    let mut scene = Scene::new("*", Format::Text, Mode::Drain, true);
    for (added, expected) in [("a\nb", "a\nb\n"), ("c", "c\n"), ("\nd\n", "d\n")] {
        scene.append("shop.log", added);
        scene.expect(expected).await;
    }
}

#[tokio::test]
async fn content_is_followed_into_a_copy_a_gzip_and_a_rewrite() {
    for count in [3, 30_000] {
        for mut scene in Scene::all("shop.log*") {
            scene.append("shop.log", lines(0..count));
            scene.expect(&lines(0..count)).await;

            fs::write(scene.path("shop.log.1"), lines(0..count + 1)).unwrap();
            fs::write(scene.path("shop.log"), lines(50_000..50_002)).unwrap();
            scene.expect(&(lines(count..count + 1) + &lines(50_000..50_002))).await;

            fs::write(scene.path("shop.log.2.gz"), gzip(&(lines(0..count + 1) + "last"))).unwrap();
            fs::remove_file(scene.path("shop.log.1")).unwrap();
            scene.expect("last").await;

            fs::write(scene.path("draft"), lines(50_000..50_003)).unwrap();
            scene.rename("draft", "shop.log");
            scene.expect(&lines(50_002..50_003)).await;
        }
    }
}

#[tokio::test]
async fn other_content_is_new_even_with_the_same_start_size_and_inode() {
    let banner = lines(0..1000);
    for mut scene in Scene::all("*") {
        for (name, end) in [("a.log", "one\n"), ("b.log", "two\n"), ("a.log", "six\n"), ("a.log", "and more\n")] {
            fs::write(scene.path(name), banner.clone() + end).unwrap();
            scene.expect(&(banner.clone() + end)).await;
        }
    }
}

#[tokio::test]
async fn a_rotation_that_is_seen_halfway_repeats_nothing() {
    let mut scene = Scene::new("shop.log*", Format::Text, Mode::Follow, false);
    scene.append("shop.log", lines(0..2000));
    scene.expect(&lines(0..2000)).await;
    for part in [0..900, 900..2000] {
        scene.append("shop.log.1", lines(part));
        scene.expect("").await;
    }
    scene.append("shop.log", lines(2000..2005));
    scene.expect(&lines(2000..2005)).await;
    fs::write(scene.path("shop.log"), "after\n").unwrap();
    scene.expect("after\n").await;

    for part in gzip(&lines(0..2000)).chunks(1500) {
        scene.append("shop.log.1.gz", part);
        scene.expect("").await;
    }
    fs::remove_file(scene.path("shop.log.1")).unwrap();
    scene.expect("").await;
}

#[tokio::test]
async fn a_file_that_leaves_the_pattern_is_read_to_its_end() {
    let mut scene = Scene::new("shop.log", Format::Text, Mode::Follow, false);
    scene.append("shop.log", "one\n");
    scene.expect("one\n").await;
    scene.rename("shop.log", "old");
    scene.append("old", "late\n");
    scene.append("shop.log", "new\n");
    scene.expect("late\nnew\n").await;
}

#[tokio::test]
async fn files_that_are_alike_are_each_read() {
    for mut scene in Scene::all("*") {
        scene.append("a.log", "ping\n");
        scene.append("b.log", "ping\n");
        scene.expect("ping\nping\n").await;
    }
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_named_and_holds_up_no_other() {
    let mut scene = Scene::new("*", Format::Csv, Mode::Drain, true);
    scene.append("a.csv", "id;name\n1;x\n");
    scene.append("b.csv", "id,name\n2,y\n");
    let (text, ended) = scene.try_read().await;
    assert_eq!(text, "y\n");
    assert!(ended.unwrap_err().to_string().contains("a.csv: line 1: the header looks split by ';'"));
    fs::write(scene.path("a.csv"), "id,name\n1,x\n").unwrap();
    scene.append("b.csv", "3,z\n");
    scene.expect("x\nz\n").await;
}
