//! `doctor` and `explain`.

use anyhow::Result;
use clap::Args;

use super::options::Global;

#[derive(Args)]
pub struct Doctor {}

impl Doctor {
    pub fn run(self, _: &Global) -> Result<()> {
        anyhow::bail!("this command is not available yet")
    }
}

#[derive(Args)]
pub struct Explain {}

impl Explain {
    pub fn run(self, _: &Global) -> Result<()> {
        anyhow::bail!("this command is not available yet")
    }
}
