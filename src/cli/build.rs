//! `build`.

use anyhow::Result;
use clap::Args;

use super::options::Global;

#[derive(Args)]
pub struct Build {}

impl Build {
    pub fn run(self, _: &Global) -> Result<()> {
        anyhow::bail!("this command is not available yet")
    }
}
