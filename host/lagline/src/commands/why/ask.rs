//! Gets a group from the API of a running lagline.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use lagline_engine::model::escape_controls;
use lagline_export::views::segment_for;
use lagline_files::http_client::{cause_without_url, client_builder};
use reqwest::{StatusCode, Url};
use serde_json::Value;

const TIMEOUT: Duration = Duration::from_secs(15);
const MAX_RESPONSE_BYTES: usize = 16 << 20;
/// The fields of a group's route that a row of the list of groups does not have.
const DETAIL_FIELDS: [&str; 6] = ["topics", "instances", "unassigned", "total", "offset", "limit"];

/// No error quotes the URL, which can hold a password.
pub async fn group_from(address: &str, group: &str) -> anyhow::Result<Value> {
    let url = group_url(address, group).context("--url: expected a URL such as http://lagline:9308")?;
    let unreachable = |error: reqwest::Error| anyhow!("--url: cannot reach lagline: {}", cause_without_url(&error));
    let client = client_builder(url.scheme() == "https").timeout(TIMEOUT).build().map_err(unreachable)?;
    let mut response = client.get(url).send().await.map_err(unreachable)?;
    let status = response.status();
    if status == StatusCode::UNAUTHORIZED {
        bail!("--url: lagline asks for a password: write http://USER:PASSWORD@HOST:PORT");
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)?
        && body.len() < MAX_RESPONSE_BYTES
    {
        body.extend_from_slice(&chunk);
    }
    let Ok(Value::Object(mut fields)) = serde_json::from_slice(&body) else {
        bail!("--url: the server responded with {status}, and not with JSON from lagline's API");
    };
    if !status.is_success() {
        bail!("{}", escape_controls(fields.get("error").and_then(Value::as_str).unwrap_or(status.as_str())));
    }
    fields.retain(|name, _| !DETAIL_FIELDS.contains(&name.as_str()));
    Ok(fields.into())
}

/// `address` may be copied from the browser, whose fragment then begins with the cluster.
fn group_url(address: &str, group: &str) -> Option<Url> {
    let mut url = Url::parse(address.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let cluster = url.fragment().and_then(|fragment| fragment.split(['/', '?']).find(|part| !part.is_empty()));
    let cluster = cluster.map_or(String::new(), |cluster| format!("clusters/{cluster}/"));
    let path = format!("{}/api/v1/{cluster}groups/{}", url.path().trim_end_matches('/'), segment_for(group));
    url.set_path(&path);
    url.set_query(Some("limit=0"));
    url.set_fragment(None);
    Some(url)
}

#[test]
fn an_address_from_the_browser_keeps_its_prefix_and_its_cluster() {
    let url_for = |address| group_url(address, "a/b").map(String::from);
    assert_eq!(url_for("http://lag:9308").unwrap(), "http://lag:9308/api/v1/groups/a%2Fb?limit=0");
    assert_eq!(
        url_for(" https://ops/lag/#/eu/groups?search=a").unwrap(),
        "https://ops/lag/api/v1/clusters/eu/groups/a%2Fb?limit=0"
    );
    assert_eq!(url_for("lag:9308"), None);
}
