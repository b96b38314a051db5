//! Translates the two forms of duration that Go accepts and `humantime` does not: `+1s` and `.5s`.

pub fn translate(duration: &str) -> String {
    let unsigned = duration.strip_prefix('+').unwrap_or(duration);
    if unsigned.starts_with('.') { format!("0{unsigned}") } else { unsigned.to_owned() }
}
