//! The OpenAPI document.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::routes::ROUTES;
use super::{PREFIX, Refusal, clusters};

const NAME: &str =
    "Percent-encoded. An empty name, `.` and `..` take a `~` in front. Lists give it ready to use, as `path`.";
const ERRORS: [(&str, &str); 6] = [
    ("400", "A parameter is wrong"),
    ("404", "There is no such thing"),
    ("409", "A plugin gave several rows this name"),
    ("421", "Another shard has it"),
    ("422", "The response would be too large: ask for a page with limit and offset"),
    ("503", "The data is stale or incomplete, or the API is overloaded"),
];

pub(super) fn document() -> Value {
    let settings =
        SchemaSettings::draft2020_12().for_serialize().with(|it| it.definitions_path = "/components/schemas".into());
    let mut schemas = settings.into_generator();
    let error = json!(schemas.subschema_for::<Refusal>());
    let mut paths = Map::new();
    let mut add = |pattern: &str, summary: &str, query: &[(&str, &str)], schema: &Value| {
        let answer = |description: &str, schema: &Value| json!({ "description": description, "content": { "application/json": { "schema": schema } } });
        let responses = ERRORS.iter().map(|(code, meaning)| (code.to_string(), answer(meaning, &error)));
        let responses = Map::from_iter(responses.chain([("200".to_owned(), answer(summary, schema))]));
        let in_path = pattern.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}')).map(argument);
        let in_query = query.iter().map(|&(name, description)| {
            let kind = if matches!(name, "offset" | "limit") { "integer" } else { "string" };
            json!({ "name": name, "in": "query", "description": description, "schema": { "type": kind } })
        });
        let operation = json!({
            "operationId": pattern.replace('{', "by_").replace('}', "").replace(['/', '.'], "_"),
            "summary": summary,
            "parameters": Value::from_iter(in_path.chain(in_query)),
            "responses": responses,
        });
        paths.insert(format!("{PREFIX}{pattern}"), json!({ "get": operation }));
    };
    add("openapi.json", "This document", &[], &json!({ "type": "object" }));
    add("clusters", "The clusters, each with its status", &[], &json!(schemas.subschema_for::<clusters::Clusters>()));
    for route in ROUTES {
        let schema = json!((route.schema)(&mut schemas));
        add(route.pattern, route.summary, route.query, &schema);
        add(&format!("clusters/{{cluster}}/{}", route.pattern), route.summary, route.query, &schema);
    }
    let description =
        "Kafka consumer lag. With several clusters, only clusters and alerts go without /clusters/{cluster}.";
    json!({
        "openapi": "3.1.0",
        "info": { "title": "lagline", "version": env!("CARGO_PKG_VERSION"), "description": description },
        "paths": paths,
        "components": { "schemas": schemas.take_definitions(true) },
    })
}

fn argument(name: &str) -> Value {
    let (description, schema) = match name {
        "reset" => ("The consumers' auto.offset.reset.", json!({ "type": "string", "enum": ["earliest", "latest"] })),
        "time" => ("Such as 90s or 5m.", json!({ "type": "string" })),
        "instance" => ("A member id, client id, instance id or host.", json!({ "type": "string" })),
        _ => (NAME, json!({ "type": "string" })),
    };
    json!({ "name": name, "in": "path", "required": true, "description": description, "schema": schema })
}
