//! The reference to a plugin in a registry.

use std::fmt;
use std::str::FromStr;

use oci_client::Reference;

pub const SCHEME: &str = "oci://";

#[derive(Clone, Debug)]
pub struct Artifact(pub(crate) Reference);

impl FromStr for Artifact {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str =
            "expected oci://REGISTRY/NAME:TAG or oci://REGISTRY/NAME@sha256:HEX, with NAME in lower case";
        let text = text.strip_prefix(SCHEME).ok_or(EXPECTED)?;
        let (registry, name) = text.split_once('/').ok_or(EXPECTED)?;
        let reference: Reference = text.parse().or(Err(EXPECTED))?;
        // The parser would take a missing registry for Docker Hub, and a missing tag for `latest`.
        let is_complete = reference.registry() == registry && name.contains([':', '@']);
        let is_sha256 = reference.digest().is_none_or(|digest| digest.starts_with("sha256:"));
        if is_complete && is_sha256 { Ok(Self(reference)) } else { Err(EXPECTED) }
    }
}

impl fmt::Display for Artifact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{SCHEME}{}", self.0)
    }
}

impl Artifact {
    /// The last part of the repository's name.
    pub fn name(&self) -> &str {
        self.0.repository().rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn with_digest(&self, digest: String) -> Self {
        Self(Reference::with_digest(self.0.registry().to_owned(), self.0.repository().to_owned(), digest))
    }
}

#[test]
fn a_reference_needs_its_registry_and_a_tag_or_digest() {
    let name = |text: &str| text.parse::<Artifact>().ok().map(|artifact| artifact.name().to_owned());
    for valid in ["oci://localhost:5000/a/teams:1.0", &format!("oci://ghcr.io/a/teams@sha256:{}", "0".repeat(64))] {
        assert_eq!(name(valid).as_deref(), Some("teams"));
    }
    for invalid in
        ["oci://teams:1", "oci://acme/teams:1", "oci://ghcr.io/teams", "oci://ghcr.io/teams@sha256:12", "ghcr.io/a:1"]
    {
        assert_eq!(name(invalid), None, "{invalid}");
    }
}
