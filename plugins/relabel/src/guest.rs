//! The plugin's exports.

use std::sync::OnceLock;

use self::exports::lagline::plugin::relabel::{self, Change, Edit};
use self::exports::lagline::plugin::setup;
use self::lagline::plugin::data::{Label, Owner, Snapshot};
use self::lagline::plugin::host::{self, Level};
use crate::{Labels, Relabel, Rules};

wit_bindgen::generate!({ path: "../../wit", world: "relabel-plugin" });

static RELABEL: OnceLock<Relabel> = OnceLock::new();

struct Plugin;
export!(Plugin);

impl setup::Guest for Plugin {
    fn configure(settings_json: String) -> Result<(), String> {
        let relabel = Relabel::parse(&settings_json, &host::check_label_name)?;
        if relabel.groups.is_empty() && relabel.topics.is_empty() {
            host::log(Level::Warn, "there are no rules, so nothing is labelled: use --plugin relabel=SETTINGS_FILE");
        }
        RELABEL.set(relabel).map_err(|_| "configured twice".to_owned())
    }
}

impl relabel::Guest for Plugin {
    fn edits(snapshot: &Snapshot) -> Result<Vec<Edit>, String> {
        let relabel = RELABEL.get().ok_or("not configured")?;
        let mut edits = Vec::new();
        if !relabel.groups.is_empty() {
            for (index, group) in (0..).zip(snapshot.groups()) {
                edit_row(&relabel.groups, Owner::Group(index), &group.name, group.labels, &mut edits);
            }
        }
        if !relabel.topics.is_empty() {
            for (index, topic) in (0..).zip(snapshot.topics()) {
                edit_row(&relabel.topics, Owner::Topic(index), &topic.name, topic.labels, &mut edits);
            }
        }
        Ok(edits)
    }
}

fn edit_row(rules: &Rules, owner: Owner, name: &str, labels: Vec<Label>, edits: &mut Vec<Edit>) {
    let existing: Labels = labels.into_iter().map(|label| (label.name, label.value)).collect();
    let set = |(name, value)| Edit { owner, change: Change::Set(Label { name, value }) };
    edits.extend(rules.labels_for(name, &existing).into_iter().map(set));
}
