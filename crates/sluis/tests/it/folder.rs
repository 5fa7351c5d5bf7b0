use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A folder to run the binary in. Its name is as awkward as a real one.
pub(crate) struct Folder(TempDir);

pub(crate) struct Printed {
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::with_prefix("日志 [50%] #1? ").expect("a folder"))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).expect("it is written");
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sluis"));
        command.args(arguments).current_dir(self.0.path()).env_clear().env("GREETING", "a \"quoted\" word");
        command
    }

    /// It must end with `status`.
    pub(crate) fn run(&self, arguments: &[&str], input: impl AsRef<[u8]>, status: i32) -> Printed {
        self.write("input", input);
        let ended = self
            .command(arguments)
            .stdin(fs::File::open(self.path("input")).expect("it opens"))
            .output()
            .expect("it runs");
        let [out, err] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).expect("it prints UTF-8"));
        assert_eq!(ended.status.code(), Some(status), "{arguments:?}: {err}");
        Printed { out, err }
    }

    pub(crate) fn json(&self, arguments: &[&str], input: &str) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat(), input, 0).out).expect("it prints JSON")
    }
}
