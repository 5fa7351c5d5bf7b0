//! Embeds uap-core's user-agent patterns. The `ua-parser` package carries them, but its library does not.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;

/// Asking about the workspace itself would need the dependencies of its tests, which an install does not fetch.
const PROBE: &str = r#"
package = { name = "probe", edition = "2024" }
lib = { path = "Cargo.toml" }
dependencies = { ua-parser = "0.2" }
workspace = {}
"#;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("Cargo.toml"), PROBE)?;
    let answer = Command::new(env::var("CARGO")?)
        .args(["metadata", "--format-version=1", "--offline", "--filter-platform", &env::var("TARGET")?])
        .arg("--manifest-path")
        .arg(out.join("Cargo.toml"))
        .output()?;
    let metadata: Value =
        serde_json::from_slice(&answer.stdout).map_err(|_| String::from_utf8_lossy(&answer.stderr).into_owned())?;
    let package = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == "ua-parser");
    let manifest = package.and_then(|package| package["manifest_path"].as_str()).ok_or("ua-parser is not fetched")?;

    let patterns = fs::read(Path::new(manifest).with_file_name("uap-core").join("regexes.yaml"))?;
    Ok(fs::write(out.join("user_agents.json"), serde_norway::from_slice::<Value>(&patterns)?.to_string())?)
}
