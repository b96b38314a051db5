//! Maps the Rust type of a setting's field to the way that the layers treat its values.

use std::any::TypeId;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use clap::Arg;
use lagline_files::Secret;

use crate::plugin_files::argument::PluginArgument;
use crate::values::{
    CacheFolder, InputGrant, InputHeader, Label, OnFailure, PerPlugin, ReceiverFile, SecretPair, UrlOrFile,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueType {
    /// A flag of this type needs no value, and has a `--no-` form.
    Switch,
    /// A path in the settings file is relative to that file.
    Path,
    /// A path whose empty value means "off" instead of "not given".
    CacheFolder,
    /// The path in `@FILE` is relative to the settings file. A URL may hold a secret.
    UrlOrFile,
    Secret,
    Label,
    SecretPair,
    /// Any other `NAME=VALUE`.
    Pair,
    Text,
    Plugin,
    /// A file pattern in the settings file is relative to that file. A URL may hold a secret.
    InputGrant,
    InputHeader,
    /// The file is relative to the settings file.
    ReceiverFile,
    Other,
}

impl ValueType {
    pub fn of(flag: &Arg) -> Self {
        let known_types = [
            (TypeId::of::<bool>(), Self::Switch),
            (TypeId::of::<PathBuf>(), Self::Path),
            (TypeId::of::<CacheFolder>(), Self::CacheFolder),
            (TypeId::of::<UrlOrFile>(), Self::UrlOrFile),
            (TypeId::of::<Secret>(), Self::Secret),
            (TypeId::of::<Label>(), Self::Label),
            (TypeId::of::<SecretPair>(), Self::SecretPair),
            (TypeId::of::<(String, String)>(), Self::Pair),
            (TypeId::of::<PerPlugin<ByteSize>>(), Self::Pair),
            (TypeId::of::<PerPlugin<Duration>>(), Self::Pair),
            (TypeId::of::<PerPlugin<OnFailure>>(), Self::Pair),
            (TypeId::of::<PerPlugin<String>>(), Self::Pair),
            (TypeId::of::<PerPlugin<u32>>(), Self::Pair),
            (TypeId::of::<String>(), Self::Text),
            (TypeId::of::<PluginArgument>(), Self::Plugin),
            (TypeId::of::<InputGrant>(), Self::InputGrant),
            (TypeId::of::<InputHeader>(), Self::InputHeader),
            (TypeId::of::<ReceiverFile>(), Self::ReceiverFile),
        ];
        let field_type = flag.get_value_parser().type_id();
        let known = known_types.into_iter().find(|(type_id, _)| field_type == *type_id);
        known.map_or(Self::Other, |(_, value_type)| value_type)
    }

    /// No message quotes a value of such a type.
    pub fn may_hold_secret(self) -> bool {
        matches!(
            self,
            Self::Secret
                | Self::SecretPair
                | Self::UrlOrFile
                | Self::InputGrant
                | Self::InputHeader
                | Self::ReceiverFile
        )
    }

    /// The settings file may give values of such a type as a map.
    pub fn is_pair(self) -> bool {
        matches!(
            self,
            Self::Label | Self::SecretPair | Self::Pair | Self::InputGrant | Self::InputHeader | Self::ReceiverFile
        )
    }

    /// A value of such a type may hold a comma, so an item of a YAML list or map is never split.
    pub fn is_free_text(self) -> bool {
        self.is_pair() || self == Self::Text
    }
}
