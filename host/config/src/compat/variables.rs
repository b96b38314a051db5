//! Translates other exporters' environment variables into values for lagline's settings.

use std::collections::BTreeMap;

use super::koffset;
use crate::diagnostics::Diagnostics;

/// Each variable of kafka_exporter, and the setting that it gives. Of two variables for one setting, the first wins.
const KAFKA_EXPORTER_VARIABLES: [(&str, &str); 6] = [
    ("SASL_USER_NAME", "sasl.username"),
    ("SASL_USER_PASSWORD", "sasl.password"),
    ("SASL_OAUTHBEARER_TOKEN_URL", "sasl.oauthbearer-token-url"),
    ("SASL_OAUTHBEARER_TOKEN_FILE", "sasl.oauthbearer-token-file"),
    ("AWS_REGION", "sasl.aws-region"),
    ("AWS_DEFAULT_REGION", "sasl.aws-region"),
];

/// Maps the name of each setting to the variable that gives it, and to its value.
pub fn translate(
    environment: &BTreeMap<String, String>,
    diagnostics: &mut Diagnostics,
) -> BTreeMap<&'static str, (String, String)> {
    let mut settings = BTreeMap::new();
    for (variable, setting) in KAFKA_EXPORTER_VARIABLES {
        if let Some(value) = environment.get(variable)
            && !value.is_empty()
        {
            settings.entry(setting).or_insert((variable.to_owned(), value.clone()));
        }
    }
    match koffset::translate(environment) {
        Ok(from_koffset) => settings.extend(from_koffset),
        Err(error) => diagnostics.error(error.to_string()),
    }
    settings
}
