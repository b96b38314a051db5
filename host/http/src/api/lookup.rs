//! Finds the group or topic that a request's path names, or explains why it is not in the snapshot.

use axum::http::StatusCode;
use lagline_engine::model::Snapshot;
use lagline_export::views::Addressee;

use super::error::ApiError;
use super::request::ClusterRequest;

/// Returns the group's index in the snapshot.
pub fn find_group(request: &ClusterRequest, snapshot: &Snapshot) -> Result<u32, ApiError> {
    let name = request.path.group().unwrap_or_default();
    if let Some(index) = find_row(&snapshot.groups, name)? {
        return Ok(index);
    }
    check_shard(request, name)?;
    if snapshot.summary.listing_complete {
        Err(ApiError::not_found(format!("there is no group {name:?}")))
    } else if failing_plugin_omits_rows(request, snapshot) {
        Err(ApiError::omitted_by_plugin(format!("group {name:?}")))
    } else {
        Err(ApiError::unavailable(format!("no group {name:?} is known, but a coordinator did not list its groups")))
    }
}

/// Returns the topic's index in the snapshot.
pub fn find_topic(request: &ClusterRequest, snapshot: &Snapshot) -> Result<u32, ApiError> {
    let name = request.path.topic().unwrap_or_default();
    if let Some(index) = find_row(&snapshot.topics, name)? {
        return Ok(index);
    }
    check_shard(request, name)?;
    if failing_plugin_omits_rows(request, snapshot) {
        Err(ApiError::omitted_by_plugin(format!("topic {name:?}")))
    } else {
        Err(ApiError::not_found(format!("there is no topic {name:?}")))
    }
}

/// Fails if the group or topic with this name belongs to another shard.
pub fn check_shard(request: &ClusterRequest, name: &str) -> Result<(), ApiError> {
    let shard = request.cluster.cycle_settings.shard;
    if !shard.owns(name) {
        return Err(ApiError::wrong_shard(shard.owner_of(name), shard.count()));
    }
    Ok(())
}

/// Whether the snapshot may lack rows because a failing plugin has never processed them.
pub fn failing_plugin_omits_rows(request: &ClusterRequest, snapshot: &Snapshot) -> bool {
    !snapshot.summary.listing_complete && request.published.status.plugins.iter().any(|plugin| plugin.error.is_some())
}

/// Finds a row by its name, or by the alias that stands in for a long or ambiguous name.
fn find_row(rows: &[impl Addressee], name: &str) -> Result<Option<u32>, ApiError> {
    let mut found = None;
    for (index, row) in rows.iter().enumerate() {
        let (row_name, ..) = row.naming();
        if row_name != name {
            continue;
        }
        if found.is_some() {
            let message = format!("a plugin gave several rows the name {name:?}: use the path from the list");
            return Err(ApiError::new(StatusCode::CONFLICT, message));
        }
        found = Some(index);
    }
    // Every alias starts with `~`, and computing one takes a hash.
    if found.is_none() && name.starts_with('~') {
        found = rows.iter().position(|row| row.alias() == name);
    }
    Ok(found.map(|index| index as u32))
}
