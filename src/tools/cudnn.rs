//! cuDNN. The solver picks the build that suits the manifest's CUDA.

use anyhow::Result;

use super::{Site, Spec, Tool};
use crate::manifest::{Manifest, ToolTable};

pub struct Cudnn;

impl Tool for Cudnn {
    fn name(&self) -> &'static str {
        "cudnn"
    }

    fn table(&self, manifest: &Manifest) -> Option<ToolTable> {
        manifest.cudnn.clone()
    }

    fn conda_specs(&self, _: &Manifest, table: &ToolTable) -> Result<Vec<Spec>> {
        Ok(vec![Spec::new("cudnn", table.version.as_ref())])
    }

    fn finish(&self, site: &mut Site<'_>) -> Result<()> {
        let include = site.platform().pick("conda/include", "conda/Library/include");
        site.require(self.name(), [format!("{include}/cudnn.h")])?;
        // conda-forge keeps cuDNN apart from the toolkit, which is the only place where nvcc looks.
        for (folder, stem) in [("include", "cudnn"), ("lib", "libcudnn")] {
            let toolkit = format!("conda/targets/x86_64-linux/{folder}");
            for name in site.tree.children(&format!("conda/{folder}")).filter(|name| name.starts_with(stem)) {
                let link = format!("{toolkit}/{name}");
                if site.has(&toolkit) && !site.has(&link) {
                    site.out.link_to(&link, &format!("conda/{folder}/{name}"))?;
                }
            }
        }
        Ok(())
    }
}
