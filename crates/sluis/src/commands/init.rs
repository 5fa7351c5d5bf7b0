//! `sluis init`: writes the example of `examples/shop`, and never over a file that is there.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, anyhow};

use crate::failure::{Failure, OrRefuse};
use crate::progress::say;

const EXAMPLE: [(&str, &str); 3] = [
    ("sluis.toml", include_str!("../../../../examples/shop/sluis.toml")),
    ("clean.spl", include_str!("../../../../examples/shop/clean.spl")),
    ("logs/access.log", include_str!("../../../../examples/shop/logs/access.log")),
];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The folder to write into; it is made if need be
    dir: PathBuf,
}

pub(crate) fn execute(Arguments { dir }: Arguments) -> Result<(), Failure> {
    for (name, _) in EXAMPLE {
        let path = dir.join(name);
        if path.try_exists().with_context(|| format!("cannot write {}", path.display())).or_refuse()? {
            return Err(Failure::Refused(anyhow!("{} exists already; name another folder", path.display())));
        }
    }
    for (name, text) in EXAMPLE {
        let path = dir.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&dir))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    say(format_args!(
        "Wrote an example to {}. In that folder, try:\n\n  sluis run sluis.toml\n  sluis table show shop.access",
        dir.display()
    ));
    Ok(())
}
