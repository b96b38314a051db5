//! The values of `--plugin.input` and `--plugin.input-header`.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use http::{HeaderName, Uri};

const MAX_NAME_BYTES: usize = 64;
const MAX_TOPIC_BYTES: usize = 249;

/// `PLUGIN=NAME=SOURCE`
#[derive(Clone)]
pub struct InputGrant {
    pub plugin: String,
    pub name: String,
    pub source: GrantedSource,
}

#[derive(Clone)]
pub enum GrantedSource {
    Url(String),
    Files(String),
    /// Without a name, the cluster is the plugin's own.
    Topic {
        cluster: Option<String>,
        topic: String,
    },
}

/// `PLUGIN=NAME=HEADER=FILE`
#[derive(Clone)]
pub struct InputHeader {
    pub plugin: String,
    pub input: String,
    pub header: HeaderName,
    pub file: PathBuf,
}

impl FromStr for InputGrant {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected PLUGIN=NAME=SOURCE, where NAME has up to 64 letters, digits, - and _";
        let [plugin, name, source] = Vec::from_iter(text.splitn(3, '=').map(str::trim))[..] else {
            return Err(EXPECTED);
        };
        let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        if plugin.is_empty() || name.is_empty() || name.len() > MAX_NAME_BYTES || !name.bytes().all(is_name_byte) {
            return Err(EXPECTED);
        }
        Ok(Self { plugin: plugin.to_owned(), name: name.to_owned(), source: source.parse()? })
    }
}

impl FromStr for GrantedSource {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once(':') {
            Some(("http" | "https", _))
                if text.parse::<Uri>().is_ok_and(|url| url.host().is_some_and(|host| !host.is_empty())) =>
            {
                Ok(Self::Url(text.to_owned()))
            }
            Some(("file", pattern)) if !pattern.is_empty() => {
                // People also write a file's URL, as in file:///var/checkpoints.
                let pattern = pattern.strip_prefix("//").filter(|path| path.starts_with('/')).unwrap_or(pattern);
                glob::Pattern::new(pattern).or(Err("the file pattern is not valid: check its [ and **"))?;
                Ok(Self::Files(pattern.to_owned()))
            }
            Some(("kafka", place)) => {
                let (cluster, topic) =
                    place.rsplit_once('/').map_or((None, place), |(cluster, topic)| (Some(cluster), topic));
                let is_topic_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
                let is_topic = (1..=MAX_TOPIC_BYTES).contains(&topic.len()) && topic.bytes().all(is_topic_byte);
                if !is_topic || place.starts_with('/') {
                    return Err(
                        "expected kafka:TOPIC, or kafka:CLUSTER/TOPIC for another cluster of the settings file",
                    );
                }
                Ok(Self::Topic { cluster: cluster.map(str::to_owned), topic: topic.to_owned() })
            }
            _ => Err(
                "expected an http:// or https:// URL, file:PATTERN, kafka:TOPIC or kafka:CLUSTER/TOPIC as the source",
            ),
        }
    }
}

impl FromStr for InputHeader {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected PLUGIN=NAME=HEADER=FILE, where the file holds the header's value";
        let [plugin, input, header, file] = Vec::from_iter(text.splitn(4, '=').map(str::trim))[..] else {
            return Err(EXPECTED);
        };
        let header = header.parse().or(Err(EXPECTED))?;
        Ok(Self { plugin: plugin.to_owned(), input: input.to_owned(), header, file: file.into() })
    }
}

/// Makes the file pattern in the text of a grant relative to `folder`.
pub fn grant_in_folder(text: &str, folder: &Path) -> String {
    match text.parse() {
        Ok(InputGrant { plugin, name, source: GrantedSource::Files(pattern) }) => {
            let folder = glob::Pattern::escape(&folder.to_string_lossy());
            format!("{plugin}={name}=file:{}", Path::new(&folder).join(pattern).display())
        }
        _ => text.to_owned(),
    }
}

/// Makes the file in the text of a header relative to `folder`.
pub fn header_in_folder(text: &str, folder: &Path) -> String {
    match text.parse() {
        Ok(InputHeader { plugin, input, header, file }) => {
            format!("{plugin}={input}={header}={}", folder.join(file).display())
        }
        Err(_) => text.to_owned(),
    }
}
