//! Translates the `sasl.*` properties, and the options of the login module in `sasl.jaas.config`.

use super::jaas;
use super::properties::Property;
use super::tls::{OTHER_STORE_TYPE, STORE_TYPES};
use super::translator::Translator;

/// The options of the login module join the properties under this prefix, which no key in a file can have.
pub const JAAS_PREFIX: &str = " ";

const KERBEROS_MODULE: &str = "Krb5LoginModule";
const KNOWN_MODULES: [&str; 5] =
    ["PlainLoginModule", "ScramLoginModule", "OAuthBearerLoginModule", "IAMLoginModule", KERBEROS_MODULE];
const IAM_OAUTH_HANDLER: &str = "IAMOAuthBearerLoginCallbackHandler";
/// The classes whose work lagline does itself, without their packages.
const KNOWN_CLASSES: [&str; 7] = [
    "ClientCredentialsJwtRetriever",
    "DefaultJwtRetriever",
    "FileJwtRetriever",
    "IAMClientCallbackHandler",
    IAM_OAUTH_HANDLER,
    "JaasClientOauthLoginCallbackHandler",
    "OAuthBearerLoginCallbackHandler",
];

/// `is_in_protocol` is false if only a flag has turned SASL on.
pub fn translate(translator: &mut Translator, is_in_protocol: bool) {
    let module = read_login_module(translator);
    translator.copy(
        &[
            "sasl.oauthbearer.client.credentials.client.id",
            "sasl.oauthbearer.client.id",
            " username",
            " clientId",
            " oauth.client.id",
            " principal",
            "sasl.kerberos.principal",
            "sasl.username",
        ],
        "sasl.username",
    );
    translator.copy(
        &[
            "sasl.oauthbearer.client.credentials.client.secret",
            "sasl.oauthbearer.client.secret",
            " password",
            " clientSecret",
            " oauth.client.secret",
            "sasl.password",
        ],
        "sasl.password",
    );
    translator.expect(" tokenauth", &["false"], "lagline has no delegation tokens: use a SCRAM user");
    translate_mechanism(translator, module.as_deref(), is_in_protocol);
    translate_oauth(translator);
    translate_kerberos(translator);
    translator.copy(&[" awsProfileName"], "sasl.aws-profile");
    translator.copy(&[" awsRoleArn"], "sasl.aws-role-arn");
    translator.copy(&[" awsRoleSessionName"], "sasl.aws-role-session-name");
    translator.copy(&[" awsRoleExternalId"], "sasl.aws-role-external-id");
}

/// Returns the module's class.
fn read_login_module(translator: &mut Translator) -> Option<String> {
    let config = translator.take("sasl.jaas.config")?;
    let module = jaas::parse(config.unquoted());
    let module = module.map_err(|error| translator.error_about(Some(&config), &error.to_string())).ok()?;
    if !KNOWN_MODULES.contains(&module.class.as_str()) {
        let reason = format!("lagline cannot run Java classes: expected one of {}", KNOWN_MODULES.join(", "));
        translator.error_about(Some(&config), &reason);
        return None;
    }
    for (number, (name, value)) in (1..).zip(module.options) {
        // After a stray quote, what looks like an option's name may be the rest of a password.
        let origin = format!("{}, option {number}", config.origin);
        translator.unread.insert(format!("{JAAS_PREFIX}{name}"), Property { value, origin });
    }
    Some(module.class)
}

fn translate_mechanism(translator: &mut Translator, module: Option<&str>, is_in_protocol: bool) {
    let mut iam_handler = None;
    for key in [
        "sasl.login.callback.handler.class",
        "sasl.client.callback.handler.class",
        "sasl.oauthbearer.jwt.retriever.class",
    ] {
        let Some(handler) = translator.take(key) else { continue };
        match handler.unquoted().rsplit('.').next() {
            Some(IAM_OAUTH_HANDLER) => iam_handler = Some(handler),
            Some(class) if KNOWN_CLASSES.contains(&class) => {}
            _ => {
                let reason = "lagline cannot run this Java class: have another program write the token to a file, and \
                    give --sasl.oauthbearer-token-file instead of this property";
                translator.error_about(Some(&handler), reason);
            }
        }
    }

    let mechanism = translator.take_any(&["sasl.mechanism", "sasl.mechanisms"]);
    if let Some(handler) = iam_handler {
        translator.set("sasl.mechanism", "awsiam", &handler.origin);
    } else if let Some(mechanism) = mechanism {
        translator.set("sasl.mechanism", mechanism.unquoted(), &mechanism.origin);
    } else if is_in_protocol && !translator.is_overridden("sasl.mechanism") {
        // GSSAPI is the default of both Java and librdkafka.
        if module.is_none_or(|module| module == KERBEROS_MODULE) && !translator.is_given("sasl.password") {
            translator.set("sasl.mechanism", "gssapi", "sasl.mechanism");
        } else {
            let error =
                "sasl.mechanism: missing from the client properties: add it, such as sasl.mechanism=SCRAM-SHA-512";
            translator.diagnostics.error_once(error.to_owned());
        }
    }
}

fn translate_oauth(translator: &mut Translator) {
    translator.expect("sasl.oauthbearer.method", &["oidc"], "expected oidc, with a token endpoint");
    translator.expect("sasl.oauthbearer.grant.type", &["client_credentials"], "lagline has only client_credentials");
    if let Some(url) = translator.take_any(&["sasl.oauthbearer.token.endpoint.url", " oauth.token.endpoint.uri"]) {
        match url.unquoted().strip_prefix("file:") {
            Some(path) => translator.set("sasl.oauthbearer-token-file", path.trim_start_matches("//"), &url.origin),
            None => translator.set("sasl.oauthbearer-token-url", url.unquoted(), &url.origin),
        }
    }
    translator.copy(&[" oauth.access.token"], "sasl.oauthbearer-token");
    translator.copy(&[" oauth.access.token.location"], "sasl.oauthbearer-token-file");
    translator.copy(&["sasl.oauthbearer.scope", " scope", " oauth.scope"], "sasl.oauthbearer-scopes");

    translator.expect(" ssl.truststore.type", &STORE_TYPES, OTHER_STORE_TYPE);
    translator.expect(" oauth.ssl.truststore.type", &STORE_TYPES, OTHER_STORE_TYPE);
    let locations = [" ssl.truststore.location", " oauth.ssl.truststore.location", "https.ca.location"];
    translator.copy(&locations, "sasl.oauthbearer-ca-file");
    translator.copy(&[" ssl.truststore.password", " oauth.ssl.truststore.password"], "sasl.oauthbearer-ca-password");

    if let Some(list) = translator.take("sasl.oauthbearer.extensions") {
        for extension in list.unquoted().split(',') {
            translator.set("sasl.oauthbearer-extensions", extension, &list.origin);
        }
    }
    for prefix in [" extension_", " oauth.sasl.extension."] {
        let options = Vec::from_iter(translator.unread.extract_if(.., |key, _| key.starts_with(prefix)));
        for (key, Property { value, origin }) in options {
            translator.set("sasl.oauthbearer-extensions", &format!("{}={value}", &key[prefix.len()..]), &origin);
        }
    }
}

fn translate_kerberos(translator: &mut Translator) {
    translator.copy(&[" serviceName", "sasl.kerberos.service.name"], "sasl.service-name");
    // Java uses a keytab only if it is told to.
    if translator.take(" useKeyTab").is_none_or(|uses| uses.upper_case() != "TRUE") {
        translator.take(" keyTab");
    }
    if let Some(keytab) = translator.take_any(&[" keyTab", "sasl.kerberos.keytab"]) {
        let path = keytab.unquoted();
        translator.set("sasl.keytab-path", path.strip_prefix("file:").unwrap_or(path), &keytab.origin);
    }
    translator.copy(&[" ticketCache"], "sasl.kerberos-ticket-cache");
}
