//! Adds the group's cause, and a link to the group's page, to the annotations of each alert about a group.

use lagline_engine::alerts::RaisedAlert;
use lagline_engine::model::{Labels, Snapshot};
use lagline_export::Explanation;
use lagline_export::views::Views;

/// `snapshot` is what all plugins have left, so no annotation shows what one of them hides. `page_url` is the address of
/// the cluster's page. A plugin's own annotation of the same name stays.
pub(super) fn add_context(alerts: &mut [RaisedAlert], snapshot: &Snapshot, page_url: Option<&str>) {
    if alerts.is_empty() {
        return;
    }
    let views = Views::of(snapshot);
    let mut last: Option<(u32, GroupContext)> = None;
    for alert in alerts {
        let subject = &alert.identity.subject;
        let Some(group) = subject.group().and_then(|name| snapshot.find_group(name)) else { continue };
        // A group's alerts are usually adjacent, and share their texts.
        last.take_if(|(index, _)| *index != group);
        let (_, context) = last.get_or_insert_with(|| (group, GroupContext::new(&views, group, page_url)));

        let cause_topic = snapshot.groups[group as usize].cause.as_ref().and_then(|cause| cause.subject.topic.as_ref());
        let is_about_another_topic = subject.topic().zip(cause_topic).is_some_and(|(own, other)| own != other);
        for (name, value) in context.link.iter().chain(context.cause.iter().filter(|_| !is_about_another_topic)) {
            alert.annotations.entry(name.clone()).or_insert_with(|| value.clone());
        }
    }
}

#[derive(Default)]
struct GroupContext {
    link: Labels,
    cause: Labels,
}

impl GroupContext {
    fn new(views: &Views, group: u32, page_url: Option<&str>) -> Self {
        let mut context = Self::default();
        if let Some(page_url) = page_url {
            context.link.insert("link".into(), format!("{page_url}/groups/{}", views.group_path(group)).into());
        }
        if let Some(cause) = &views.snapshot.groups[group as usize].cause {
            let Explanation { summary, next_step, commands } = Explanation::new(views.snapshot, group, cause);
            let texts = [
                ("cause_kind", cause.kind.as_str()),
                ("cause", &summary),
                ("next_step", &next_step),
                ("commands", &commands.join("\n")),
            ];
            context.cause.extend(
                texts.into_iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| (name.into(), text.into())),
            );
        }
        context
    }
}
