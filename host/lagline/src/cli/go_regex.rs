//! Go's dialect of regular expressions, in which kafka_exporter's filters are written, as the `regex` crate's.

use std::fmt::Write;

/// Go's classes of these letters know only ASCII.
fn perl_class(letter: char) -> Option<String> {
    let members = match letter.to_ascii_lowercase() {
        'd' => "0-9",
        'w' => "0-9A-Za-z_",
        's' => r"\t\n\f\r\x20",
        _ => return None,
    };
    Some(format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" }))
}

fn literal(character: char) -> String {
    if character.is_ascii_punctuation() { format!(r"\x{:02x}", character as u8) } else { character.to_string() }
}

/// What is wrong in Go is passed on, for the `regex` crate to name.
pub fn translate(pattern: &str) -> String {
    let (mut rest, mut out) = (pattern, String::new());
    while let Some(character) = take(&mut rest) {
        match character {
            '\\' if rest.starts_with('Q') => {
                let (quoted, after) = rest[1..].split_once(r"\E").unwrap_or((&rest[1..], ""));
                out.extend(quoted.chars().map(literal));
                rest = after;
            }
            '\\' if rest.starts_with(['b', 'B']) => _ = write!(out, r"(?-u:\{})", take(&mut rest).unwrap_or_default()),
            '\\' if rest.starts_with('C') => (out, rest) = (out + "(?s:.)", &rest[1..]),
            '\\' => out += &escape(&mut rest),
            '[' => class(&mut rest, &mut out),
            '{' if !starts_a_count(rest) => out += r"\{",
            other => out.push(other),
        }
    }
    out
}

fn take(rest: &mut &str) -> Option<char> {
    rest.chars().next().inspect(|first| *rest = &rest[first.len_utf8()..])
}

fn starts_a_count(rest: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    rest.split_once('}').is_some_and(|(inside, _)| match inside.split_once(',') {
        Some((least, most)) => is_number(least) && (most.is_empty() || is_number(most)),
        None => is_number(inside),
    })
}

/// What follows a backslash.
fn escape(rest: &mut &str) -> String {
    let digits = rest.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
    if digits > 1 || rest.starts_with('0') {
        let code = u32::from_str_radix(&rest[..digits], 8).unwrap_or_default();
        *rest = &rest[digits..];
        return format!(r"\x{{{code:x}}}");
    }
    let Some(letter) = take(rest) else { return r"\".to_owned() };
    match (letter, rest.strip_prefix('{').and_then(|it| it.split_once('}'))) {
        ('p' | 'P' | 'x', Some((name, after))) => {
            *rest = after;
            match name.strip_prefix('^') {
                Some(name) => format!(r"\{}{{{name}}}", if letter == 'p' { 'P' } else { 'p' }),
                None => format!(r"\{letter}{{{name}}}"),
            }
        }
        ('p' | 'P', None) => format!(r"\{letter}{}", String::from_iter(take(rest))),
        ('x', None) => format!(r"\x{}", String::from_iter(take(rest).into_iter().chain(take(rest)))),
        _ if letter.is_ascii_punctuation() => literal(letter),
        _ => perl_class(letter).unwrap_or(format!(r"\{letter}")),
    }
}

/// In Go a class holds no other, and has no operators.
fn class(rest: &mut &str, out: &mut String) {
    out.push('[');
    if rest.starts_with('^') {
        out.extend(take(rest));
    }
    let (mut is_first, mut may_start_a_range, mut is_in_a_range) = (true, false, false);
    while let Some(character) = take(rest) {
        let named = rest.strip_prefix(':').and_then(|it| it.split_once(":]")).filter(|_| character == '[');
        let item = match (character, named) {
            (']', _) if !is_first => return out.push(']'),
            ('-', _) if may_start_a_range && !rest.starts_with(']') => "-".to_owned(),
            (_, Some((name, after))) => {
                *rest = after;
                format!("[:{name}:]")
            }
            ('\\', _) => escape(rest),
            _ => literal(character),
        };
        let is_a_set = item.starts_with('[') || item.starts_with(r"\p") || item.starts_with(r"\P");
        (is_first, may_start_a_range, is_in_a_range) = (false, !is_a_set && !is_in_a_range && item != "-", item == "-");
        *out += &item;
    }
}

#[test]
fn patterns_mean_what_they_mean_in_go() {
    let cases = [
        (r"^\Qa.b(\E-\d+$", "a.b(-12", "axb(-12"),
        (r"^\w+$", "a_1", "é"),
        (r"^\d$", "7", "٣"),
        (r"^[\w-.]+$", "a-b.c", "a/b"),
        (r"^[^\D]$", "1", "a"),
        (r"^[a[]$", "[", "b"),
        (r"^[]a]$", "]", "b"),
        (r"^[a&&b~~]+$", "a&~", "c"),
        (r"^[a-c-e]$", "-", "d"),
        (r"^[+--]$", ",", "a"),
        (r"^[[:alpha:]-]+$", "a-", "1"),
        (r"^a{env}$", "a{env}", "a"),
        (r"^a{,2}$", "a{,2}", "aa"),
        (r"^a{2,}$", "aaa", "a"),
        (r"^\<a\>\_$", "<a>_", "a"),
        (r"^\101\x42\x{43}$", "ABC", "abc"),
        (r"^\p{^Greek}\pL$", "aα", "αα"),
        (r"\bé", "aé", " é"),
        (r"(?i)^(?P<x>AB)\z", "ab", "abc"),
    ];
    for (pattern, matching, other) in cases {
        let regex = regex::Regex::new(&translate(pattern)).unwrap();
        assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern} became {regex}");
    }
    for wrong in ["(", "[a", r"a\", r"(a)\1", "*", "(?=a)"] {
        assert!(regex::Regex::new(&translate(wrong)).is_err(), "{wrong}");
    }
}
