//! `bundle`, `image` and `sbom`.

use anyhow::Result;
use clap::Args;

use super::options::Global;

#[derive(Args)]
pub struct Bundle {}

impl Bundle {
    pub fn run(self, _: &Global) -> Result<()> {
        anyhow::bail!("this command is not available yet")
    }
}

#[derive(Args)]
pub struct Image {}

impl Image {
    pub fn run(self, _: &Global) -> Result<()> {
        anyhow::bail!("this command is not available yet")
    }
}

#[derive(Args)]
pub struct Sbom {}

impl Sbom {
    pub fn run(self, _: &Global) -> Result<()> {
        anyhow::bail!("this command is not available yet")
    }
}
