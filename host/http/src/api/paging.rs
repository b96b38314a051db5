//! The query parameters `offset` and `limit`, and the page of rows that they select.

use lagline_export::views::Window;
use schemars::JsonSchema;
use serde::Serialize;

use super::error::ApiError;
use super::query::{Parameter, Query};

const DEFAULT_LIST_LIMIT: usize = 100;
const MAX_LIST_LIMIT: usize = 1_000;
const MAX_NUMBER: usize = u32::MAX as usize;

pub const OFFSET: Parameter = Parameter::integer("offset", "How many rows to skip.");
pub const LIMIT: Parameter = Parameter::integer("limit", "How many rows to return: by default 100, and at most 1000.");
pub const OPTIONAL_LIMIT: Parameter = Parameter::integer("limit", "How many rows to return: by default all.");

#[derive(Serialize, JsonSchema)]
pub struct Page {
    /// The number of matching rows on all pages.
    total: usize,
    offset: usize,
    limit: usize,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{Body}")]
pub struct Paged<Body> {
    #[serde(flatten)]
    pub body: Body,
    #[serde(flatten)]
    pub page: Page,
}

/// Selects the requested page of a list. A list is always paged.
pub fn page_of_list<'a, Row>(query: &Query, rows: &'a [Row]) -> Result<(Page, &'a [Row]), ApiError> {
    let offset = query.number("offset", MAX_NUMBER)?.unwrap_or(0);
    let limit = query.number("limit", MAX_LIST_LIMIT)?.unwrap_or(DEFAULT_LIST_LIMIT);
    let range = Window::page(offset, limit).take(rows.len());
    Ok((Page { total: rows.len(), offset, limit }, &rows[range]))
}

/// The requested page of a route that returns all its rows by default.
#[derive(Clone, Copy)]
pub struct OptionalPaging {
    offset: Option<usize>,
    limit: Option<usize>,
}

impl OptionalPaging {
    pub fn from_query(query: &Query) -> Result<Self, ApiError> {
        Ok(Self { offset: query.number("offset", MAX_NUMBER)?, limit: query.number("limit", MAX_NUMBER)? })
    }

    pub fn window(self) -> Window {
        match (self.offset, self.limit) {
            (None, None) => Window::WHOLE,
            (offset, limit) => Window::page(offset.unwrap_or(0), limit.unwrap_or(usize::MAX)),
        }
    }

    /// How many of `total` rows are on the page.
    pub fn rows_on_page(self, total: usize) -> usize {
        self.window().take(total).len()
    }

    /// `window` must have moved past all rows, so that it knows their total.
    pub fn page(self, window: &Window) -> Page {
        let total = window.total();
        Page { total, offset: self.offset.unwrap_or(0), limit: self.limit.unwrap_or(total) }
    }
}
