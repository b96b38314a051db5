//! A request's query, and the page of rows that it asks for.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Serialize;

use super::Refusal;
use crate::views::Window;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1_000;
const MAX_NUMBER: usize = u32::MAX as usize;

/// A query parameter's name and meaning.
pub(super) type Parameter = (&'static str, &'static str);
pub(super) const OFFSET: Parameter = ("offset", "How many rows to skip.");
pub(super) const LIMIT: Parameter = ("limit", "How many rows to give: by default 100, and at most 1000.");
pub(super) const OPTIONAL_LIMIT: Parameter = ("limit", "How many rows to give. By default all.");
pub(super) const ORDER: Parameter = ("order", "asc or desc. By default names go up, and all else goes down.");

pub(super) struct Query<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

#[derive(Serialize, JsonSchema)]
pub(super) struct Page {
    /// Rows that match, on all pages.
    total: usize,
    offset: usize,
    limit: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{Body}")]
pub(super) struct Paged<Body> {
    #[serde(flatten)]
    pub body: Body,
    #[serde(flatten)]
    pub page: Page,
}

/// What was asked of a route that gives all its rows by default.
#[derive(Clone, Copy)]
pub(super) struct Paging {
    offset: Option<usize>,
    limit: Option<usize>,
}

impl Paging {
    pub fn window(self) -> Window {
        match (self.offset, self.limit) {
            (None, None) => Window::WHOLE,
            (offset, limit) => Window::page(offset.unwrap_or(0), limit.unwrap_or(usize::MAX)),
        }
    }

    /// How many of `total` rows are on the page.
    pub fn rows_of(self, total: usize) -> usize {
        self.window().take(total).len()
    }

    /// `window` must have passed all rows.
    pub fn page(self, window: &Window) -> Page {
        let total = window.total();
        Page { total, offset: self.offset.unwrap_or(0), limit: self.limit.unwrap_or(total) }
    }
}

impl<'a> Query<'a> {
    pub fn parse(text: &'a str, known: &[Parameter]) -> Result<Self, Refusal> {
        let pairs = Vec::from_iter(form_urlencoded::parse(text.as_bytes()));
        // Only the lists refuse an unknown parameter. On other routes a client may add its own, as scalers do.
        if known.contains(&LIMIT)
            && let Some((name, _)) = pairs.iter().find(|(name, _)| known.iter().all(|(known, _)| known != name))
        {
            let known = Vec::from_iter(known.iter().map(|&(name, _)| name)).join(", ");
            return Err(Refusal::bad(format!("there is no parameter {name:?}: expected {known}")));
        }
        Ok(Self(pairs))
    }

    /// An empty value counts as not given.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(given, value)| given == name && !value.is_empty()).map(|(_, value)| &**value)
    }

    /// The first is the default.
    pub fn choice(&self, name: &str, choices: &[&'static str]) -> Result<&'static str, Refusal> {
        let chosen = choices.iter().copied().find(|choice| self.parameter(name).is_none_or(|given| given == *choice));
        chosen.ok_or_else(|| Refusal::bad(format!("{name}: expected {}", choices.join(", "))))
    }

    /// Whether a text holds the parameter `search`, in any case of letters. `None` when there is no search.
    pub fn search(&self) -> Option<impl Fn(&str) -> bool + use<>> {
        let wanted = self.parameter("search")?.to_lowercase();
        Some(move |text: &str| text.to_lowercase().contains(&wanted))
    }

    /// Turns `rows` round if `order` is not the way in which they are sorted.
    pub fn order<Row>(&self, rows: &mut [Row], sorted: &'static str) -> Result<(), Refusal> {
        if self.choice("order", &[sorted, if sorted == "asc" { "desc" } else { "asc" }])? != sorted {
            rows.reverse();
        }
        Ok(())
    }

    /// For a list, which is always paged.
    pub fn page<'rows, Row>(&self, rows: &'rows [Row]) -> Result<(Page, &'rows [Row]), Refusal> {
        let offset = self.number("offset", MAX_NUMBER)?.unwrap_or(0);
        let limit = self.number("limit", MAX_LIMIT)?.unwrap_or(DEFAULT_LIMIT);
        Ok((Page { total: rows.len(), offset, limit }, &rows[Window::page(offset, limit).take(rows.len())]))
    }

    /// For a route that is paged only on request.
    pub fn paging(&self) -> Result<Paging, Refusal> {
        Ok(Paging { offset: self.number("offset", MAX_NUMBER)?, limit: self.number("limit", MAX_NUMBER)? })
    }

    fn number(&self, name: &str, most: usize) -> Result<Option<usize>, Refusal> {
        let Some(text) = self.parameter(name) else { return Ok(None) };
        match text.parse() {
            Ok(number) if number <= most => Ok(Some(number)),
            _ => Err(Refusal::bad(format!("{name}: expected a whole number from 0 to {most}"))),
        }
    }
}
