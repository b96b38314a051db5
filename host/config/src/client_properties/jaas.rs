//! Parses the value of `sasl.jaas.config`: `MODULE FLAG OPTION=VALUE ... ;`

use std::iter::Peekable;
use std::str::Chars;

pub struct LoginModule {
    /// The name of the class, without its package.
    pub class: String,
    pub options: Vec<(String, String)>,
}

#[derive(Debug, thiserror::Error)]
pub enum JaasError {
    #[error(
        "expected a login module and the word required, as in ...PlainLoginModule required username=\"NAME\" password=\"SECRET\";"
    )]
    NoModule,
    #[error(
        "the value must end in a semicolon: if it goes on in the next line, end this line with a backslash and nothing after it"
    )]
    NoSemicolon,
    #[error(
        "option {0} is not of the form NAME=\"VALUE\": within the quotes, write a quote as \\\\\" and a backslash as \\\\\\\\"
    )]
    BadOption(usize),
    #[error("option {0} has typographic quotes: replace them with plain ones")]
    TypographicQuotes(usize),
    #[error("expected one login module, and nothing after its semicolon")]
    TextAfterModule,
}

type Rest<'a> = Peekable<Chars<'a>>;

pub fn parse(text: &str) -> Result<LoginModule, JaasError> {
    let rest = &mut text.chars().peekable();
    let class = word(rest).rsplit('.').next().unwrap_or_default().to_owned();
    if !["required", "requisite", "sufficient", "optional"].contains(&word(rest).to_ascii_lowercase().as_str()) {
        return Err(if text.ends_with(';') { JaasError::NoModule } else { JaasError::NoSemicolon });
    }
    let mut options = Vec::new();
    loop {
        skip_space_and_comments(rest);
        match rest.peek() {
            None => return Err(JaasError::NoSemicolon),
            Some(';') => break,
            Some(_) => options.push(option(rest, options.len() + 1)?),
        }
    }
    rest.next();
    skip_space_and_comments(rest);
    if rest.peek().is_some() { Err(JaasError::TextAfterModule) } else { Ok(LoginModule { class, options }) }
}

fn option(rest: &mut Rest, number: usize) -> Result<(String, String), JaasError> {
    let name = word(rest);
    skip_space_and_comments(rest);
    if name.is_empty() || rest.next() != Some('=') {
        return Err(JaasError::BadOption(number));
    }
    skip_space_and_comments(rest);
    let value = match rest.next_if(|next| ['"', '\'', '“', '”', '‘', '’', '„'].contains(next)) {
        Some(quote @ ('"' | '\'')) => quoted(rest, quote).ok_or(JaasError::BadOption(number))?,
        Some(_) => return Err(JaasError::TypographicQuotes(number)),
        None => std::iter::from_fn(|| rest.next_if(|&next| !next.is_whitespace() && next != ';')).collect(),
    };
    Ok((name, value))
}

fn word(rest: &mut Rest) -> String {
    skip_space_and_comments(rest);
    std::iter::from_fn(|| rest.next_if(|&next| next.is_ascii_alphanumeric() || "._-$".contains(next))).collect()
}

/// Reads up to the closing quote, with the escapes of Java's `StreamTokenizer`.
fn quoted(rest: &mut Rest, quote: char) -> Option<String> {
    let mut value = String::new();
    loop {
        value.push(match rest.next()? {
            closing if closing == quote => return Some(value),
            '\\' => match rest.next()? {
                first @ '0'..='7' => octal_escape(rest, first)?,
                'a' => '\x07',
                'b' => '\x08',
                'f' => '\x0c',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'v' => '\x0b',
                other => other,
            },
            other => other,
        });
    }
}

fn octal_escape(rest: &mut Rest, first: char) -> Option<char> {
    let more_digits =
        std::iter::from_fn(|| rest.next_if(|next| next.is_digit(8))).take(if first <= '3' { 2 } else { 1 });
    let digits = String::from_iter(std::iter::once(first).chain(more_digits));
    u8::from_str_radix(&digits, 8).ok().map(char::from)
}

fn skip_space_and_comments(rest: &mut Rest) {
    loop {
        while rest.next_if(|next| next.is_whitespace()).is_some() {}
        match String::from_iter(rest.clone().take(2)).as_str() {
            "//" => while rest.next_if(|&next| next != '\n').is_some() {},
            "/*" => {
                rest.nth(1);
                while rest.next().is_some_and(|next| next != '*' || rest.next_if_eq(&'/').is_none()) {}
            }
            _ => return,
        }
    }
}
