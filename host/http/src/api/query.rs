//! Parses a request's query string.

use std::borrow::Cow;

use super::error::ApiError;

/// A query parameter, as the OpenAPI document describes it.
pub struct Parameter {
    pub name: &'static str,
    pub json_type: &'static str,
    pub description: &'static str,
}

impl Parameter {
    pub const fn string(name: &'static str, description: &'static str) -> Self {
        Self { name, json_type: "string", description }
    }

    pub const fn integer(name: &'static str, description: &'static str) -> Self {
        Self { name, json_type: "integer", description }
    }

    pub const fn number(name: &'static str, description: &'static str) -> Self {
        Self { name, json_type: "number", description }
    }
}

pub const ORDER: Parameter =
    Parameter::string("order", "asc or desc. The default is asc when sorting by name, and desc otherwise.");

/// The value of a query parameter that has a closed set of values.
pub trait Choice: Copy + 'static {
    /// Each value, with its spelling in a query.
    const VALUES: &'static [(&'static str, Self)];
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    Ascending,
    Descending,
}

impl Choice for Order {
    const VALUES: &'static [(&'static str, Self)] = &[("asc", Self::Ascending), ("desc", Self::Descending)];
}

/// The value of the parameter `search`.
pub struct Search {
    lowercase: String,
}

impl Search {
    /// Whether `text` contains the search text, ignoring case.
    pub fn matches(&self, text: &str) -> bool {
        text.to_lowercase().contains(&self.lowercase)
    }
}

pub struct Query<'a> {
    pairs: Vec<(Cow<'a, str>, Cow<'a, str>)>,
}

impl<'a> Query<'a> {
    pub fn parse(text: &'a str) -> Self {
        Self { pairs: form_urlencoded::parse(text.as_bytes()).collect() }
    }

    /// Fails if the query has a parameter that is not in `known`.
    pub fn check_names(&self, known: &[Parameter]) -> Result<(), ApiError> {
        let known_names: Vec<&str> = known.iter().map(|parameter| parameter.name).collect();
        for (name, _) in &self.pairs {
            if !known_names.contains(&name.as_ref()) {
                let expected = known_names.join(", ");
                return Err(ApiError::bad_request(format!("there is no parameter {name:?}: expected {expected}")));
            }
        }
        Ok(())
    }

    /// The last value of the parameter. An empty value counts as not given.
    pub fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.pairs.iter().rfind(|(key, value)| key == name && !value.is_empty())?;
        Some(value)
    }

    pub fn choice<Value: Choice>(&self, name: &str) -> Result<Option<Value>, ApiError> {
        let Some(text) = self.get(name) else { return Ok(None) };
        for &(spelling, value) in Value::VALUES {
            if spelling == text {
                return Ok(Some(value));
            }
        }
        let spellings: Vec<&str> = Value::VALUES.iter().map(|&(spelling, _)| spelling).collect();
        Err(ApiError::bad_request(format!("{name}: expected {}", spellings.join(", "))))
    }

    /// Parses a comma-separated list of some of the `known` values.
    pub fn list<Value: Copy>(
        &self,
        name: &str,
        known: &[Value],
        spell: fn(Value) -> &'static str,
    ) -> Result<Option<Vec<Value>>, ApiError> {
        let Some(list) = self.get(name) else { return Ok(None) };
        let values = list.split(',').map(|text| known.iter().copied().find(|&value| spell(value) == text));
        values.collect::<Option<_>>().map(Some).ok_or_else(|| {
            let spellings = Vec::from_iter(known.iter().copied().map(spell)).join(", ");
            ApiError::bad_request(format!("{name}: expected a comma-separated list of {spellings}"))
        })
    }

    pub fn number(&self, name: &str, max: usize) -> Result<Option<usize>, ApiError> {
        let Some(text) = self.get(name) else { return Ok(None) };
        match text.parse() {
            Ok(number) if number <= max => Ok(Some(number)),
            _ => Err(ApiError::bad_request(format!("{name}: expected a whole number from 0 to {max}"))),
        }
    }

    pub fn positive_number(&self, name: &str) -> Result<Option<f32>, ApiError> {
        let Some(text) = self.get(name) else { return Ok(None) };
        match text.parse() {
            Ok(number) if (1e-3..=1e9).contains(&number) => Ok(Some(number)),
            _ => Err(ApiError::bad_request(format!(
                "{name}: expected a number from 0.001 to 1000000000, without a unit"
            ))),
        }
    }

    pub fn search(&self) -> Option<Search> {
        Some(Search { lowercase: self.get("search")?.trim().to_lowercase() })
    }

    /// Reverses `rows`, which are in `current_order`, if the parameter `order` requests the opposite.
    pub fn apply_order<Row>(&self, rows: &mut [Row], current_order: Order) -> Result<(), ApiError> {
        if self.choice("order")?.unwrap_or(current_order) != current_order {
            rows.reverse();
        }
        Ok(())
    }
}
