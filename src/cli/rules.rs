//! `init` and `check`.

use anyhow::Result;
use clap::Args;

use super::options::Global;

#[derive(Args)]
pub struct Init {}

impl Init {
    pub fn run(self, _: &Global) -> Result<()> {
        anyhow::bail!("this command is not available yet")
    }
}

#[derive(Args)]
pub struct Check {}

impl Check {
    pub fn run(self, _: &Global) -> Result<()> {
        anyhow::bail!("this command is not available yet")
    }
}
