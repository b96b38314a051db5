//! `lagline why`: says why a group is behind.

mod ask;
mod report;
mod watch;

use anyhow::{Context, anyhow};
use lagline_config::{Settings, Why};
use lagline_export::json;
use lagline_runtime::shutdown::StopSignals;
use serde::Deserialize;

use self::report::GroupReport;
use crate::terminal::print_line;

pub async fn run(why: Why, settings: Settings) -> anyhow::Result<()> {
    let mut signals = StopSignals::listen()?;
    let find_group = async {
        match &why.url {
            Some(url) => ask::group_from(url, &why.group).await,
            None => watch::until_explained(&why, settings).await,
        }
    };
    let group = tokio::select! {
        group = find_group => group?,
        () = signals.until_one() => return Err(anyhow!("interrupted")),
    };
    let report = GroupReport::deserialize(&group).context("--url: the response is not a group of lagline's API")?;
    if why.json {
        print_line(String::from_utf8_lossy(&json::line(&group)).trim_end());
    } else {
        print_line(report);
    }
    Ok(())
}
