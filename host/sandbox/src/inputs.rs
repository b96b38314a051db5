//! Implements the WIT interface `inputs`, through which a plugin reads what the operator has granted it.

use lagline_engine::model::Input;

use crate::bindings::inputs::{self, Entry, InputStatus};
use crate::host::Host;

impl Host {
    /// An instance that replaces a failed one is configured in the middle of an invocation. It gets no input there,
    /// since the first instance could get none either.
    fn granted_inputs(&self) -> &[Input] {
        if self.is_starting { &[] } else { &self.context.inputs }
    }
}

impl inputs::Host for Host {
    fn granted(&mut self) -> Vec<InputStatus> {
        let status = |input: &Input| InputStatus {
            name: input.name.to_string(),
            version: input.content.as_ref().map(|content| content.version),
            age_seconds: input.age_ms.map(|age| age as f64 / 1e3),
            stale: input.is_stale,
        };
        self.granted_inputs().iter().map(status).collect()
    }

    fn read(&mut self, name: String) -> Result<Vec<Entry>, String> {
        if self.is_starting {
            return Err("a plugin cannot read an input while it is being configured".to_owned());
        }
        let input = self.granted_inputs().iter().find(|input| *input.name == *name);
        let input = input.ok_or_else(|| format!("the operator has granted the plugin no input called {name:?}"))?;
        let content = input.content.as_ref().ok_or_else(|| format!("the input {name:?} has not been read yet"))?;
        Ok(content.entries.iter().map(|entry| Entry { key: entry.key.clone(), value: entry.value.clone() }).collect())
    }
}
