//! Packages for the tools that come from their vendors.

use anyhow::Result;

use super::{Package, Recipe};
use crate::fetch::{Artifact, Origin};
use crate::licenses::Terms;
use crate::lock::{Download, Lock};
use crate::manifest::Manifest;
use crate::tools::TOOLS;

pub fn packages(manifest: &Manifest, lock: &Lock) -> Result<Vec<Package>> {
    let mut packages = Vec::new();
    for tool in TOOLS {
        let downloads: Vec<_> = lock.downloads_of(tool.name()).collect();
        if !downloads.is_empty() {
            packages.extend(tool.vendor_packages(manifest, &downloads)?);
        }
    }
    Ok(packages)
}

impl Download {
    pub fn artifact(&self, manifest: &Manifest) -> Artifact {
        let Self { tool, file, sha256, .. } = self;
        let origin = match (&self.path, self.details.get("login-url").and_then(toml::Value::as_str)) {
            (Some(path), _) => Origin::File(manifest.locate(path)),
            (None, Some(login)) => Origin::Guessed {
                urls: self.urls.clone(),
                next_step: format!(
                    "this file needs a login. Fetch {login} in a browser, put it beside the manifest, \
                     and add under `[{tool}]`:\n    path = \"{file}\"\n    sha256 = \"{sha256}\""
                ),
            },
            (None, None) => Origin::Urls(self.urls.clone()),
        };
        Artifact { name: self.file.clone(), sha256: self.sha256, size: self.size, origin }
    }

    /// The package that `recipe` makes of this one file.
    pub fn package(&self, manifest: &Manifest, recipe: impl Recipe + 'static) -> Package {
        Package {
            group: self.tool.clone(),
            name: self.name.clone(),
            version: self.version.clone(),
            artifacts: vec![self.artifact(manifest)],
            terms: self
                .license
                .as_deref()
                .and_then(|license| Terms::of(license, self.license_url.as_deref())),
            recipe: Box::new(recipe),
        }
    }
}
