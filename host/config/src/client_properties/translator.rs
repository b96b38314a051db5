//! Keeps track of the properties that have been translated, and checks each value against its setting.

use super::properties::{Properties, Property};
use crate::diagnostics::Diagnostics;
use crate::layers::layer::{Assignment, Layer};
use crate::layers::schema::Schema;
use crate::layers::validate::run_parser;
use crate::layers::value_type::ValueType;
use crate::property_origins::Origins;

#[derive(Default)]
pub struct Translation<'a> {
    pub layer: Layer<'a>,
    pub origins: Origins,
}

pub struct Translator<'a, 'b> {
    pub unread: Properties,
    /// The origins of the properties that have no meaning for lagline.
    pub passed_over: Vec<String>,
    pub diagnostics: &'b mut Diagnostics,
    /// Every key that was looked for, to suggest one for a misspelt key.
    pub known_keys: Vec<&'static str>,
    schema: &'a Schema,
    overrides: &'b Layer<'b>,
    translation: Translation<'a>,
}

impl<'a, 'b> Translator<'a, 'b> {
    pub fn new(unread: Properties, schema: &'a Schema, overrides: &'b Layer, diagnostics: &'b mut Diagnostics) -> Self {
        let (passed_over, known_keys, translation) = Default::default();
        Self { unread, passed_over, diagnostics, known_keys, schema, overrides, translation }
    }

    pub fn finish(self) -> Translation<'a> {
        self.translation
    }

    /// An empty value counts as not given.
    pub fn take(&mut self, key: &'static str) -> Option<Property> {
        self.known_keys.push(key);
        self.unread.remove(key).filter(|property| !property.value.is_empty())
    }

    /// Takes all the spellings of one property. The first that is given wins.
    pub fn take_any(&mut self, keys: &[&'static str]) -> Option<Property> {
        Vec::from_iter(keys.iter().filter_map(|key| self.take(key))).into_iter().next()
    }

    /// Returns whether the property was given.
    pub fn copy(&mut self, keys: &[&'static str], setting: &str) -> bool {
        let Some(property) = self.take_any(keys) else { return false };
        let is_secret = self.schema.setting(setting).is_some_and(|setting| setting.value_type == ValueType::Secret);
        // Both may be meant, so the secret is used as it is, as other clients use it.
        if is_secret && property.unquoted() != property.value {
            self.diagnostics.warn(format!(
                "{}: the quotes count as a part of the value: remove them if they are not",
                property.origin
            ));
        }
        if is_secret && property.value.contains('\u{a0}') {
            self.diagnostics
                .warn(format!("{}: the value has a no-break space: retype it if it was pasted", property.origin));
        }
        self.set(setting, if is_secret { &property.value } else { property.unquoted() }, &property.origin);
        true
    }

    /// Like [`Self::copy`], but if the password is missing and turns out to be needed, the error asks for `key`.
    pub fn copy_password(&mut self, key: &'static str, setting: &str) {
        if !self.copy(&[key], setting) && !self.is_overridden(setting) {
            self.translation.origins.insert(setting, key);
        }
    }

    pub fn set(&mut self, name: &str, value: &str, origin: &str) {
        let Some(setting) = self.schema.setting(name).filter(|_| !self.is_overridden(name)) else { return };
        let has_swallowed_a_line = ["password=", "secret="].iter().any(|key| value.to_ascii_lowercase().contains(key));
        let checked = if value.contains(char::REPLACEMENT_CHARACTER) {
            Err("the value is not UTF-8: save the file as UTF-8, or write the character as \\uXXXX".to_owned())
        } else if has_swallowed_a_line && setting.value_type != ValueType::Secret {
            Err("the value runs on into another property: remove the backslash at the end of its line".to_owned())
        } else {
            run_parser(&setting.flag, value)
        };
        match checked {
            Ok(()) => {
                self.translation.origins.insert(name, origin);
                self.translation.layer.assignments.push(Assignment::new(setting, value.to_owned(), origin.to_owned()));
            }
            Err(reason) => self.diagnostics.error_once(format!("{origin}: {reason}")),
        }
    }

    pub fn is_overridden(&self, name: &str) -> bool {
        let Some(setting) = self.schema.setting(name) else { return false };
        self.overrides.iter().any(|higher| higher.setting.precedence_name == setting.precedence_name)
    }

    pub fn is_given(&self, name: &str) -> bool {
        self.is_overridden(name) || self.translation.layer.get(name).is_some()
    }

    /// Fails unless the property is missing, or has one of the values that lagline acts on anyway.
    pub fn expect(&mut self, key: &'static str, accepted: &[&str], otherwise: &str) {
        let property = self.take(key);
        let is_accepted =
            |property: &Property| accepted.iter().any(|value| value.eq_ignore_ascii_case(property.unquoted()));
        if !property.as_ref().is_none_or(is_accepted) {
            self.error_about(property.as_ref(), otherwise);
        }
    }

    pub fn error_about(&mut self, property: Option<&Property>, reason: &str) {
        if let Some(property) = property {
            self.diagnostics.error_once(format!("{}: {reason}", property.origin));
        }
    }

    /// Turns on TLS or SASL if `security.protocol` asks for it, and returns whether it is on. If it is off, the keys
    /// that start with `family` are passed over.
    pub fn switch_on(&mut self, switch: &str, is_in_protocol: bool, protocol: Option<&Property>, family: &str) -> bool {
        let overriding = self.overrides.get(switch).map(|assignment| assignment.value == "true");
        if overriding.unwrap_or(is_in_protocol) {
            if let Some(protocol) = protocol {
                self.set(switch, "true", &protocol.origin);
            }
            return true;
        }
        // A flag that needs the switch must still stop start-up, so the properties do not turn it off for that flag.
        let prefix = switch.trim_end_matches("enabled");
        if let Some(protocol) = protocol
            && !self.overrides.iter().any(|higher| higher.setting.name.starts_with(prefix))
        {
            self.set(switch, "false", &protocol.origin);
        }
        let is_in_family = |key: &String, _: &mut Property| key.trim_start_matches("enable.").starts_with(family);
        let unused = Vec::from_iter(self.unread.extract_if(.., is_in_family).map(|(_, property)| property));
        if overriding.is_none() && protocol.is_none() {
            let reason = "this property does nothing without security.protocol, so lagline would connect without \
                encryption or authentication: add security.protocol";
            self.error_about(unused.iter().find(|property| !property.value.is_empty()), reason);
        }
        self.passed_over.extend(unused.into_iter().map(|property| property.origin));
        false
    }
}
