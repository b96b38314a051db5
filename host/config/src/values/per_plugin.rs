//! The values of plugin settings, which apply to all plugins or, as `PLUGIN=VALUE`, to one.

use std::str::FromStr;

#[derive(Clone)]
pub struct PerPlugin<T> {
    /// Without a name, the value applies to all plugins.
    pub plugin: Option<String>,
    pub value: T,
}

impl<T: Clone> PerPlugin<T> {
    pub fn parser(
        parse_value: fn(&str) -> Result<T, &'static str>,
    ) -> impl Fn(&str) -> Result<Self, &'static str> + Clone + Send + Sync {
        move |text| match text.rsplit_once('=') {
            Some((plugin, value)) => Ok(Self { plugin: Some(plugin.to_owned()), value: parse_value(value)? }),
            None => Ok(Self { plugin: None, value: parse_value(text)? }),
        }
    }

    /// The last value for this plugin, or else the last value for all plugins.
    pub fn select(values: &[Self], plugin: &str) -> Option<T> {
        let last_for = |name: Option<&str>| values.iter().rfind(|entry| entry.plugin.as_deref() == name);
        Some(last_for(Some(plugin)).or(last_for(None))?.value.clone())
    }
}

/// What the pipeline does while a plugin fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    /// Apply the plugin's last decisions, and leave out the rows that it has never seen.
    Keep,
    /// Publish as if the plugin were not there.
    Bypass,
    /// Publish no new snapshot.
    Withhold,
}

impl FromStr for OnFailure {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "keep" => Ok(Self::Keep),
            "bypass" => Ok(Self::Bypass),
            "withhold" => Ok(Self::Withhold),
            _ => Err("expected keep, bypass or withhold"),
        }
    }
}
