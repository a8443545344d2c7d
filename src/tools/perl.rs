//! Perl. The vendor's is Strawberry Perl.

use anyhow::Result;

use super::{Releases, Site, Spec, Tool};
use crate::lock::{Download, Lock};
use crate::manifest::{Manifest, ToolTable};
use crate::plan::Package;
use crate::resolve::Resolver;

pub struct Perl;

impl Tool for Perl {
    fn name(&self) -> &'static str {
        "perl"
    }

    fn table(&self, manifest: &Manifest) -> Option<ToolTable> {
        manifest.perl.clone()
    }

    fn conda_specs(&self, _: &Manifest, table: &ToolTable) -> Result<Vec<Spec>> {
        Ok(vec![Spec::new("perl", table.version.as_ref())])
    }

    fn vendor_downloads(
        &self,
        resolver: &Resolver<'_>,
        table: &ToolTable,
        _: &Lock,
    ) -> Result<Vec<Download>> {
        Releases::of(self.name(), resolver, table).pin()
    }

    fn vendor_packages(&self, manifest: &Manifest, downloads: &[&Download]) -> Result<Vec<Package>> {
        Ok(super::unpacked(manifest, downloads, 0))
    }

    fn finish(&self, site: &mut Site<'_>) -> Result<()> {
        if site.is_from_vendor(self.name()) {
            // `c/bin` stays off PATH: builds would take its gcc and its patch.
            site.env.add_to_path("perl/perl/site/bin");
            site.env.add_to_path("perl/perl/bin");
            return site.require(self.name(), ["perl/perl/bin/perl.exe", "perl/perl/lib/strict.pm"]);
        }
        site.require_programs(self.name(), &["perl"])
    }
}
