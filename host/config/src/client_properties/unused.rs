//! Reports the properties that were not translated. One that concerns security stops start-up, and the rest get one warning.

use super::sasl::JAAS_PREFIX;
use super::translator::Translator;
use crate::layers::names::nearest;

const MAX_NAMED: usize = 20;
const SECURITY_PREFIXES: [&str; 7] =
    ["ssl.", "sasl.", "security.", "https.", "enable.ssl.", "enable.sasl.", JAAS_PREFIX];
/// Keys that start like these only tune a Java client's timers and logging, or are for a broker.
const HARMLESS_PREFIXES: [&str; 47] = [
    "sasl.enabled.mechanisms",
    "sasl.kerberos.kinit.cmd",
    "sasl.kerberos.min.time.before.relogin",
    "sasl.kerberos.ticket.renew.",
    "sasl.login.connect.timeout.ms",
    "sasl.login.read.timeout.ms",
    "sasl.login.refresh.",
    "sasl.login.retry.",
    "sasl.mechanism.inter.broker.protocol",
    "sasl.oauthbearer.clock.skew.seconds",
    "sasl.oauthbearer.expected.",
    "sasl.oauthbearer.header.urlencode",
    "sasl.oauthbearer.jwks.",
    "sasl.oauthbearer.scope.claim.name",
    "sasl.oauthbearer.sub.claim.name",
    "security.inter.broker.protocol",
    "ssl.client.auth",
    "ssl.keymanager.algorithm",
    "ssl.secure.random.implementation",
    "ssl.trustmanager.algorithm",
    " awsAddDefaultProviders",
    " awsDebugCreds",
    " awsMax",
    " awsStsRegion",
    " clearPass",
    " client",
    " debug",
    " doNotPrompt",
    " isInitiator",
    " oauth.access.token.is.jwt",
    " oauth.connect.timeout.seconds",
    " oauth.enable.metrics",
    " oauth.http.",
    " oauth.include.accept.header",
    " oauth.max.token.expiry.seconds",
    " oauth.read.timeout.seconds",
    " oauth.username.claim",
    " refreshKrb5Config",
    " renewTGT",
    " renewTicket",
    " ssl.protocol",
    " storeKey",
    " storePass",
    " tryFirstPass",
    " useFirstPass",
    " useTicketCache",
    " user_",
];
/// These are keys only if a line of `sasl.jaas.config` lacks its backslash.
const STRAY_OPTIONS: [&str; 6] = ["username", "password", "clientId", "clientSecret", "keyTab", "principal"];
/// A key that is this similar to a known one is more likely a typo than a property that lagline lacks.
const MAX_TYPO_DISTANCE: usize = 2;

pub fn report(translator: &mut Translator) {
    for (key, property) in std::mem::take(&mut translator.unread) {
        let starts_with_any = |prefixes: &[&str]| prefixes.iter().any(|prefix| key.starts_with(prefix));
        if STRAY_OPTIONS.contains(&key.as_str()) {
            let reason = "this line looks like a part of sasl.jaas.config: end the line before it with a backslash";
            translator.error_about(Some(&property), reason);
        } else if let Some(meant) = misspelt(&translator.known_keys, &key) {
            translator.error_about(Some(&property), &format!("there is no such key; the nearest is {meant}"));
        } else if starts_with_any(&SECURITY_PREFIXES)
            && !starts_with_any(&HARMLESS_PREFIXES)
            && !property.value.is_empty()
        {
            let reason = "this concerns security, and lagline cannot honour it: remove it, if connecting without it is acceptable";
            translator.error_about(Some(&property), reason);
        } else if !key.starts_with(JAAS_PREFIX) {
            translator.passed_over.push(property.origin);
        }
    }

    let count = translator.passed_over.len();
    if count > 0 {
        let mut named = translator.passed_over[..count.min(MAX_NAMED)].join(", ");
        if count > MAX_NAMED {
            named += &format!(", and {} more", count - MAX_NAMED);
        }
        translator.diagnostics.warn(format!("these client properties have no effect in lagline: {named}"));
    }
}

fn misspelt<'a>(known_keys: &[&'a str], key: &str) -> Option<&'a str> {
    let is_option = key.starts_with(JAAS_PREFIX);
    let candidates = known_keys.iter().copied().filter(|known| known.starts_with(JAAS_PREFIX) == is_option);
    let meant = nearest(candidates, key);
    let distance = || strsim::damerau_levenshtein(&meant.to_ascii_lowercase(), &key.to_ascii_lowercase());
    let is_typo = key.len().abs_diff(meant.len()) <= MAX_TYPO_DISTANCE && distance() <= MAX_TYPO_DISTANCE;
    (is_typo && !HARMLESS_PREFIXES.contains(&key)).then(|| meant.trim())
}
