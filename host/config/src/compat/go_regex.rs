//! Translates Go's dialect of regular expressions, which kafka_exporter's filters use, into the `regex` crate's.

/// Syntax that is invalid in Go passes through, so that the `regex` crate reports it.
pub fn translate(pattern: &str) -> String {
    let mut translator = Translator { rest: pattern, output: String::new() };
    while let Some(character) = translator.next_char() {
        match character {
            '\\' => translator.escape_outside_class(),
            '[' => translator.class(),
            '{' if !starts_with_repetition_count(translator.rest) => translator.output += r"\{",
            other => translator.output.push(other),
        }
    }
    translator.output
}

struct Translator<'a> {
    /// The part of the pattern that has not been read yet.
    rest: &'a str,
    output: String,
}

impl<'a> Translator<'a> {
    fn next_char(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn next_chars(&mut self, count: usize) -> String {
        (0..count).filter_map(|_| self.next_char()).collect()
    }

    /// Consumes `prefix` if the rest starts with it.
    fn skip(&mut self, prefix: char) -> bool {
        let is_next = self.rest.starts_with(prefix);
        if is_next {
            self.next_char();
        }
        is_next
    }

    /// Consumes `open`, a name and `close`, and returns the name.
    fn enclosed(&mut self, open: &str, close: &str) -> Option<&'a str> {
        let (name, after) = self.rest.strip_prefix(open)?.split_once(close)?;
        self.rest = after;
        Some(name)
    }

    /// Translates what follows a backslash outside a character class.
    fn escape_outside_class(&mut self) {
        if self.skip('Q') {
            let (quoted, after) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            self.output.extend(quoted.chars().map(literal));
            self.rest = after;
        } else if self.skip('b') {
            self.output += r"(?-u:\b)";
        } else if self.skip('B') {
            self.output += r"(?-u:\B)";
        } else if self.skip('C') {
            self.output += "(?s:.)";
        } else {
            let escape = self.escape();
            self.output += &escape;
        }
    }

    /// Translates what follows a backslash, for the escapes that a character class may hold too.
    fn escape(&mut self) -> String {
        let octal_digits = self.rest.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
        if octal_digits > 1 || self.rest.starts_with('0') {
            let code = u32::from_str_radix(&self.next_chars(octal_digits), 8).unwrap_or_default();
            return format!(r"\x{{{code:x}}}");
        }
        let Some(letter) = self.next_char() else { return r"\".to_owned() };
        match letter {
            'p' | 'P' | 'x' if let Some(name) = self.enclosed("{", "}") => match name.strip_prefix('^') {
                Some(negated) if letter == 'p' => format!(r"\P{{{negated}}}"),
                Some(negated) => format!(r"\p{{{negated}}}"),
                None => format!(r"\{letter}{{{name}}}"),
            },
            'p' | 'P' => format!(r"\{letter}{}", self.next_chars(1)),
            'x' => format!(r"\x{}", self.next_chars(2)),
            _ if letter.is_ascii_punctuation() => literal(letter),
            _ => perl_class(letter).unwrap_or(format!(r"\{letter}")),
        }
    }

    /// Translates what follows a `[`. In Go a character class has no nested classes and no set operators.
    fn class(&mut self) {
        self.output.push('[');
        if self.skip('^') {
            self.output.push('^');
        }
        let mut is_first_item = true;
        let mut can_start_range = false;
        let mut is_range_end = false;
        while let Some(character) = self.next_char() {
            let item = match character {
                ']' if !is_first_item => {
                    self.output.push(']');
                    return;
                }
                '-' if can_start_range && !self.rest.starts_with(']') => "-".to_owned(),
                '[' if let Some(name) = self.enclosed(":", ":]") => format!("[:{name}:]"),
                '\\' => self.escape(),
                _ => literal(character),
            };
            let is_set = item.starts_with('[') || item.starts_with(r"\p") || item.starts_with(r"\P");
            is_first_item = false;
            can_start_range = !is_set && !is_range_end && item != "-";
            is_range_end = item == "-";
            self.output += &item;
        }
    }
}

/// In Go, `\d`, `\w` and `\s` match only ASCII.
fn perl_class(letter: char) -> Option<String> {
    let members = match letter.to_ascii_lowercase() {
        'd' => "0-9",
        'w' => "0-9A-Za-z_",
        's' => r"\t\n\f\r\x20",
        _ => return None,
    };
    let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
    Some(format!("[{negation}{members}]"))
}

fn literal(character: char) -> String {
    if character.is_ascii_punctuation() { format!(r"\x{:02x}", character as u8) } else { character.to_string() }
}

/// Whether the text after a `{` is `N}`, `N,}` or `N,M}`. Go takes any other brace literally.
fn starts_with_repetition_count(text: &str) -> bool {
    let is_number = |digits: &str| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    let Some((count, _)) = text.split_once('}') else { return false };
    match count.split_once(',') {
        Some((min, max)) => is_number(min) && (max.is_empty() || is_number(max)),
        None => is_number(count),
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
