//! A CycloneDX bill of materials. It has no serial number and no time, so one lock gives one text.

use anyhow::Result;
use cyclonedx_bom::external_models::spdx::SpdxExpression;
use cyclonedx_bom::models::component::Classification;
use cyclonedx_bom::models::dependency::{Dependencies, Dependency};
use cyclonedx_bom::models::external_reference::{
    ExternalReference, ExternalReferenceType, ExternalReferences,
};
use cyclonedx_bom::models::hash::{Hash, HashAlgorithm, HashValue, Hashes};
use cyclonedx_bom::models::license::{LicenseChoice, Licenses};
use cyclonedx_bom::models::tool::Tools;
use cyclonedx_bom::prelude::*;

use crate::base::digest::Sha256;
use crate::base::paths;
use crate::fetch::settings::DEFAULT_INDEX;
use crate::model::lock::{Archive, CondaPackage, Download, Lock, Wheel};

const ROOT: &str = "toolchain";

/// The JSON for `lock`, as a toolchain called `name`.
pub fn json(name: &str, lock: &Lock) -> Result<String> {
    let archives = lock.archives.iter().map(archive);
    let entries = archives.chain(lock.conda.iter().map(conda)).chain(lock.downloads.iter().map(download));
    let components: Vec<_> =
        entries.chain(lock.wheels.iter().map(wheel)).map(Entry::component).collect::<Result<_>>()?;

    let edge = |from: String, to| Dependency { dependency_ref: from, dependencies: to, provides: Vec::new() };
    let mut dependencies =
        vec![edge(ROOT.to_owned(), components.iter().filter_map(|c| c.bom_ref.clone()).collect())];
    for package in &lock.conda {
        let needed = lock.conda.iter().filter(|other| package.depends.contains(&other.name));
        dependencies
            .push(edge(conda(package).reference(), needed.map(|other| conda(other).reference()).collect()));
    }

    let tfenv = Component::new(Classification::Application, "tfenv", env!("CARGO_PKG_VERSION"), None);
    let metadata = Metadata {
        tools: Some(Tools::Object { services: None, components: Some(Components(vec![tfenv])) }),
        component: Some(Component {
            version: None,
            ..Component::new(Classification::Platform, name, "", Some(ROOT.into()))
        }),
        ..Metadata::default()
    };
    let bom = Bom {
        serial_number: None,
        metadata: Some(metadata),
        components: Some(Components(components)),
        dependencies: Some(Dependencies(dependencies)),
        spec_version: SpecVersion::V1_6,
        ..Bom::default()
    };
    let mut json = Vec::new();
    bom.output_as_json(&mut json, SpecVersion::V1_6)?;
    Ok(String::from_utf8(json)? + "\n")
}

/// What the lock's kinds of entry have in common.
#[derive(Default)]
struct Entry<'a> {
    group: &'a str,
    name: &'a str,
    version: &'a str,
    sha256: Sha256,
    license: Option<&'a str>,
    urls: Vec<&'a str>,
    purl_type: &'static str,
    /// An empty value leaves the qualifier out.
    qualifiers: Vec<(&'static str, String)>,
}

fn archive(pin: &Archive) -> Entry<'_> {
    generic("archives", &pin.name, pin.sha256, pin.url.as_deref().into_iter().collect())
}

fn download(pin: &Download) -> Entry<'_> {
    let urls = pin.urls.iter().map(url::Url::as_str).collect();
    Entry {
        version: &pin.version,
        license: pin.license.as_deref(),
        ..generic(pin.tool.as_str(), &pin.name, pin.sha256, urls)
    }
}

fn generic<'a>(group: &'a str, name: &'a str, sha256: Sha256, urls: Vec<&'a str>) -> Entry<'a> {
    let first = urls.first().copied().unwrap_or_default();
    let qualifiers = vec![("checksum", format!("sha256:{sha256}")), ("download_url", first.to_owned())];
    Entry { group, name, sha256, urls, purl_type: "generic", qualifiers, ..Entry::default() }
}

fn conda(pin: &CondaPackage) -> Entry<'_> {
    let (subdir, file) = paths::split(&pin.file);
    let kind = if file.ends_with(".conda") { "conda" } else { "tar.bz2" };
    let build = file.rsplit('-').next().and_then(|end| end.strip_suffix(kind)?.strip_suffix('.'));
    let qualifiers =
        [("build", build.unwrap_or_default()), ("channel", &pin.channel), ("subdir", subdir), ("type", kind)];
    Entry {
        group: "conda",
        name: &pin.name,
        version: &pin.version,
        sha256: pin.sha256,
        license: pin.license.as_deref(),
        urls: Vec::new(),
        purl_type: "conda",
        qualifiers: qualifiers.map(|(key, value)| (key, value.to_owned())).into(),
    }
}

fn wheel(pin: &Wheel) -> Entry<'_> {
    let index = if pin.index == DEFAULT_INDEX { "" } else { &pin.index };
    Entry {
        group: "python",
        name: &pin.name,
        version: &pin.version,
        sha256: pin.sha256,
        purl_type: "pypi",
        qualifiers: vec![("file_name", pin.file.clone()), ("repository_url", index.to_owned())],
        ..Entry::default()
    }
}

impl Entry<'_> {
    fn reference(&self) -> String {
        format!("{}/{}", self.group, self.name)
    }

    fn component(self) -> Result<Component> {
        let mut purl =
            purl::GenericPurlBuilder::new(self.purl_type.to_owned(), self.name).with_version(self.version);
        for (key, value) in &self.qualifiers {
            purl = purl.with_qualifier(*key, value)?;
        }
        let license = |text: &str| match SpdxExpression::try_from(text.to_owned()) {
            Ok(expression) => LicenseChoice::Expression(expression),
            Err(_) => LicenseChoice::license(text),
        };
        let links = self.urls.iter().filter_map(|url| Uri::try_from((*url).to_owned()).ok());
        let links: Vec<_> =
            links.map(|url| ExternalReference::new(ExternalReferenceType::Distribution, url)).collect();
        let hash = Hash { alg: HashAlgorithm::SHA_256, content: HashValue(self.sha256.to_string()) };
        Ok(Component {
            version: (!self.version.is_empty()).then(|| NormalizedString::new(self.version)),
            hashes: Some(Hashes(vec![hash])),
            licenses: self.license.map(|text| Licenses(vec![license(text)])),
            purl: purl.build()?.to_string().parse().ok(),
            external_references: (!links.is_empty()).then_some(ExternalReferences(links)),
            ..Component::new(Classification::Library, self.name, "", Some(self.reference()))
        })
    }
}
