//! What an entry in the table of figures says, and the macro that turns the table into code.

/// One entry of the table of figures, for code that treats all figures alike.
#[derive(Clone, Copy, Debug)]
pub struct Figure {
    /// One sentence, which the metric's help, the OpenAPI schema and the plugin SDK all show.
    pub description: &'static str,
    /// The unit in OTLP.
    pub unit: &'static str,
    pub roll_up: RollUp,
    pub infinity: Infinity,
    /// What follows `lagline_` and the level in the Prometheus name.
    pub prometheus: &'static str,
    /// What follows `lagline.` and the level in the OTLP name.
    pub otlp: &'static str,
    /// The name of the float column that plugins read.
    pub plugin_column: &'static str,
    /// The name of the method on the plugin SDK's `Backlog`.
    pub sdk_accessor: &'static str,
}

/// How the figure of a subscription, member or group follows from the figures of its positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RollUp {
    Max,
    Min,
    Sum,
    /// The figure is worked out again from other rolled-up values.
    Recomputed,
}

impl RollUp {
    #[inline(always)]
    pub(super) fn merge(self, left: Option<f32>, right: Option<f32>) -> Option<f32> {
        match self {
            Self::Max => merge_known(left, right, f32::max),
            Self::Min => merge_known(left, right, f32::min),
            Self::Sum => merge_known(left, right, std::ops::Add::add),
            Self::Recomputed => None,
        }
    }
}

/// The result is unknown if either value is.
#[inline]
pub(super) fn merge_known<T>(left: Option<T>, right: Option<T>, merge: impl FnOnce(T, T) -> T) -> Option<T> {
    Some(merge(left?, right?))
}

/// Whether a figure can be infinite, and what its metric shows then. The API shows null, and plugins see infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infinity {
    Never,
    /// The metric is `+Inf` under this condition.
    ExportedWhen(&'static str),
    /// The metric has no point under this condition.
    OmittedWhen(&'static str),
}

impl Infinity {
    /// The clause that completes "The figure is infinite when".
    pub fn condition(self) -> Option<&'static str> {
        match self {
            Self::Never => None,
            Self::ExportedWhen(condition) | Self::OmittedWhen(condition) => Some(condition),
        }
    }
}

/// Defines `Trend` and a [`Figure`] constant for each entry, and two macros that hand the entries to other crates.
///
/// The other crates use macros rather than function pointers, so that each figure gets a struct field and a loop of its
/// own. Such a loop unpacks only the columns of a position that the figure needs.
macro_rules! define_figures {
    ($($name:ident {
        description: $description:literal,
        $(stored: $stored:ident, recording_key: $stored_key:literal,)?
        $(derived: $derived:ident, recording_key: $derived_key:literal,)?
        $(computed: |$trend:ident| $computed:expr,)?
        unit: $unit:literal,
        roll_up: $roll_up:ident,
        infinity: $infinity:ident $(($condition:literal))?,
        prometheus: $prometheus:literal,
        otlp: $otlp:literal,
        api_field: $api_field:ident,
        plugin_column: $plugin_column:literal,
        sdk_accessor: $sdk_accessor:ident,
    })*) => {
        $(
            #[doc = $description]
            pub const $name: Figure = Figure {
                description: $description,
                unit: $unit,
                roll_up: RollUp::$roll_up,
                infinity: Infinity::$infinity $(($condition))?,
                prometheus: $prometheus,
                otlp: $otlp,
                plugin_column: $plugin_column,
                sdk_accessor: stringify!($sdk_accessor),
            };
        )*

        /// Every figure, in the order of the table.
        pub const ALL: &[Figure] = &[$($name),*];

        /// The trend of one position, or of all the positions of a subscription, member or group.
        ///
        /// An unknown figure is `None`. Times are in seconds, and rates in offsets a second.
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct Trend {
            pub status: Status,
            pub course: Course,
            pub time_lag: Option<TimeLag>,
            $(
                $(#[doc = $description] pub $stored: Option<f32>,)?
                $(#[doc = $description] pub $derived: Option<f32>,)?
            )*
        }

        /// Numbers the stored figures. Each variant has the name of its field.
        #[allow(non_camel_case_types)]
        enum StoredFigure {
            $($($stored,)?)*
            Count,
        }

        impl Trend {
            /// The number of columns that figures take in a packed position.
            pub(crate) const STORED_FIGURES: usize = StoredFigure::Count as usize;

            $(
                #[doc = $description]
                #[inline(always)]
                pub fn $api_field(&self) -> Option<f64> {
                    $(self.$stored.map(f64::from))?
                    $(self.$derived.map(f64::from))?
                    $(let $trend = self; $computed)?
                }
            )*

            /// Calls `write` with the index and the value of each stored figure.
            #[inline(always)]
            pub(crate) fn write_stored_figures(&self, mut write: impl FnMut(usize, Option<f32>)) {
                $($(write(StoredFigure::$stored as usize, self.$stored);)?)*
            }

            /// A trend that has only the stored figures, which `read` returns by index.
            #[inline(always)]
            pub(crate) fn read_stored_figures(read: impl Fn(usize) -> Option<f32>) -> Self {
                Self { $($($stored: read(StoredFigure::$stored as usize),)?)* ..Self::default() }
            }

            /// Merges the figures of two trends. The status, the course and the time lag stay those of `self`.
            #[inline(always)]
            pub(crate) fn roll_up_figures(&self, other: &Self) -> Self {
                Self {
                    $(
                        $($stored: RollUp::$roll_up.merge(self.$stored, other.$stored),)?
                        $($derived: RollUp::$roll_up.merge(self.$derived, other.$derived),)?
                    )*
                    ..*self
                }
            }
        }

        /// Calls a macro with `[CONSTANT, api_field, "plugin-column"]` for each figure. The method of `Trend` that
        /// returns the figure has the name of the API field.
        #[macro_export]
        macro_rules! with_figures {
            ($callback:ident) => {
                $callback! { $([$name, $api_field, $plugin_column])* }
            };
        }

        /// Calls a macro with `[CONSTANT, field, "recording_key"]` for each figure that has a field on `Trend`.
        #[macro_export]
        macro_rules! with_figure_fields {
            ($callback:ident) => {
                $callback! { $($([$name, $stored, $stored_key])? $([$name, $derived, $derived_key])?)* }
            };
        }
    };
}

pub(super) use define_figures;
