//! Generates the OpenAPI document from the route table.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::error::ApiError;
use super::query::Parameter;
use super::route::{PREFIX, Route};
use super::route_table::ROUTES;

const API_DESCRIPTION: &str = "Kafka consumer lag. With several clusters, every route except clusters, alerts and \
    openapi.json needs /clusters/{cluster} after /api/v1.";
const NAME_DESCRIPTION: &str = "The name, percent-encoded. An empty name, `.` and `..` take a `~` in front. Each row \
    of a list has the encoded name in its field `path`.";
const ERRORS: [(&str, &str); 6] = [
    ("400", "A parameter is invalid"),
    ("404", "The cluster, group, topic or instance does not exist"),
    ("409", "A plugin gave several rows this name"),
    ("421", "The group or topic belongs to another shard"),
    ("422", "The response would be too large: request a page with limit and offset"),
    ("503", "The data is stale or incomplete, or the API is overloaded"),
];

pub fn document() -> Value {
    let mut settings = SchemaSettings::draft2020_12().for_serialize();
    settings.definitions_path = "/components/schemas".into();
    let mut schemas = settings.into_generator();
    let error_schema = json!(schemas.subschema_for::<ApiError>());
    let mut paths = Map::new();
    for route in ROUTES {
        let response_schema = json!((route.response_schema)(&mut schemas));
        for pattern in route.patterns() {
            let operation = operation(route, &pattern, &response_schema, &error_schema);
            paths.insert(format!("{PREFIX}{pattern}"), json!({ "get": operation }));
        }
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "lagline", "version": env!("CARGO_PKG_VERSION"), "description": API_DESCRIPTION },
        "paths": paths,
        "components": { "schemas": schemas.take_definitions(true) },
    })
}

fn operation(route: &Route, pattern: &str, response_schema: &Value, error_schema: &Value) -> Value {
    let mut responses = Map::new();
    for (status, description) in ERRORS {
        responses.insert(status.to_owned(), response(description, error_schema));
    }
    responses.insert("200".to_owned(), response(route.summary, response_schema));

    let path_parameter_names = pattern.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let mut parameters: Vec<Value> = path_parameter_names.map(path_parameter).collect();
    parameters.extend(route.query.iter().map(query_parameter));
    json!({
        "operationId": pattern.replace('{', "by_").replace('}', "").replace(['/', '.'], "_"),
        "summary": route.summary,
        "parameters": parameters,
        "responses": responses,
    })
}

fn response(description: &str, schema: &Value) -> Value {
    json!({ "description": description, "content": { "application/json": { "schema": schema } } })
}

fn path_parameter(name: &str) -> Value {
    let (description, schema) = match name {
        "reset" => ("The consumers' auto.offset.reset.", json!({ "type": "string", "enum": ["earliest", "latest"] })),
        "time" => ("The time in which to drain the lag, such as 90s or 5m.", json!({ "type": "string" })),
        "instance" => ("A member id, client id, instance id or host.", json!({ "type": "string" })),
        _ => (NAME_DESCRIPTION, json!({ "type": "string" })),
    };
    json!({ "name": name, "in": "path", "required": true, "description": description, "schema": schema })
}

fn query_parameter(parameter: &Parameter) -> Value {
    let Parameter { name, json_type, description } = parameter;
    json!({ "name": name, "in": "query", "description": description, "schema": { "type": json_type } })
}
