//! An HTTP client that follows its certificate files.

use crate::http_client::{build_with_certificates, causes, client_builder};
use crate::named_file::FileError;
use crate::tls_files::TlsFiles;
use crate::tls_reload::Reloading;

const USER_AGENT: &str = concat!("lagline/", env!("CARGO_PKG_VERSION"));

/// `setting` is the one that gives `url`.
pub fn reloading_client(
    setting: &str,
    url: &reqwest::Url,
    files: TlsFiles,
) -> Result<Reloading<reqwest::Client>, FileError> {
    let uses_tls = url.scheme() == "https";
    let certificate = files.identity.as_ref().map(|(certificate, _key)| certificate);
    if !uses_tls && let Some(file) = files.ca.as_ref().or(certificate) {
        return Err(FileError::new(&file.setting, format!("a TLS file needs an https:// URL in {setting}")));
    }
    let setting = setting.to_owned();
    Reloading::new(files, move |pems| {
        build_with_certificates(client_builder(uses_tls).user_agent(USER_AGENT), pems)
            .map_err(|error| FileError::new(&setting, format!("cannot set up the HTTP client: {}", causes(&error))))
    })
}
