//! The list of all settings, taken from clap's definitions, which every layer is read against.

use clap::{Arg, ArgAction};

use super::value_type::ValueType;
use crate::headings;

pub struct Schema {
    /// Every setting. Variables and the settings file may give even those that the running command does not use.
    pub settings: Vec<Setting>,
    /// The running subcommand, or the whole command line's definition when lagline serves.
    pub command: clap::Command,
    pub subcommand_name: Option<&'static str>,
    definition: clap::Command,
}

pub struct Setting {
    /// The flag without its dashes, which is also the key in the settings file.
    pub name: String,
    pub flag: Arg,
    pub value_type: ValueType,
    /// A secret and its `-file` setting share this name, so that either overrides the other in a lower layer.
    pub precedence_name: String,
}

impl Schema {
    pub fn new(definition: &clap::Command, subcommand_name: Option<&'static str>) -> Self {
        let command = subcommand_name.and_then(|name| definition.find_subcommand(name)).unwrap_or(definition);
        let is_secret = |name: &&str| find_flag(definition, name).map(ValueType::of) == Some(ValueType::Secret);
        let mut settings = Vec::new();
        for flag in definition.get_arguments() {
            let Some(name) = flag.get_long() else { continue };
            settings.push(Setting {
                name: name.to_owned(),
                // A subcommand may have a default of its own.
                flag: find_flag(command, name).unwrap_or(flag).clone(),
                value_type: ValueType::of(flag),
                precedence_name: name.strip_suffix("-file").filter(is_secret).unwrap_or(name).to_owned(),
            });
        }
        Self { settings, command: command.clone(), subcommand_name, definition: definition.clone() }
    }

    pub fn setting(&self, name: &str) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.name == name)
    }

    /// Finds a flag of the running command, which is either a setting or one of the command's own options.
    pub fn flag(&self, name: &str) -> Option<&Arg> {
        find_flag(&self.command, name)
    }

    /// The commands that take a flag, such as `lagline lag`. Plain `lagline` serves.
    pub fn commands_with_flag(&self, name: &str) -> Vec<String> {
        fn collect(command: &clap::Command, path: &str, flag: &str, found: &mut Vec<String>) {
            if find_flag(command, flag).is_some() {
                found.push(format!("`{path}`"));
            }
            for subcommand in command.get_subcommands() {
                collect(subcommand, &format!("{path} {}", subcommand.get_name()), flag, found);
            }
        }
        let mut found = Vec::new();
        collect(&self.definition, "lagline", name, &mut found);
        found
    }

    pub fn takes_one_cluster(&self) -> bool {
        matches!(self.subcommand_name, Some("lag" | "why" | "record" | "replay"))
    }
}

fn find_flag<'a>(command: &'a clap::Command, name: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|flag| flag.get_long_and_visible_aliases().is_some_and(|names| names.contains(&name)))
}

impl Setting {
    pub fn is_list(&self) -> bool {
        matches!(self.flag.get_action(), ArgAction::Append)
    }

    pub fn is_process_wide(&self) -> bool {
        self.flag.get_help_heading().is_some_and(|heading| headings::PROCESS_WIDE.contains(&heading))
    }

    pub fn is_ignored(&self) -> bool {
        self.flag.get_help_heading() == Some(headings::IGNORED)
    }

    pub fn is_listener_credential(&self) -> bool {
        self.name.starts_with("web.basic-auth.") || self.name.starts_with("web.bearer-token")
    }

    /// The word that stands for the value in `--help`.
    pub fn placeholder(&self) -> &str {
        match self.flag.get_value_names() {
            Some([placeholder, ..]) if self.flag.get_action().takes_values() => placeholder.as_str(),
            _ => "true or false",
        }
    }
}
