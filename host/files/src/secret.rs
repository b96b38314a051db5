//! A password or token, given directly or in a file.

use bytesize::ByteSize;

use crate::named_file::{FileError, NamedFile};
use crate::read::read_text;

const MAX_FILE_SIZE: ByteSize = ByteSize::kib(64);

/// This type does not implement `Debug`, so that a secret cannot end up in a log.
#[derive(Clone, PartialEq, Eq)]
pub enum Secret {
    Text(String),
    /// The file is read at each use, so a rotated secret takes effect at once.
    File(NamedFile),
}

impl Secret {
    /// Line breaks at the end of a file are not part of the secret, but spaces are.
    pub fn read(&self) -> Result<String, FileError> {
        let file = match self {
            Self::Text(text) => return Ok(text.clone()),
            Self::File(file) => file,
        };
        let text = read_text(&file.path, MAX_FILE_SIZE).map_err(|error| file.error(error))?;
        let secret = text.trim_end_matches(['\r', '\n']);
        if secret.is_empty() {
            return Err(file.error("the file is empty"));
        }
        Ok(secret.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<String, FileError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        Secret::File(NamedFile::new("--secret", file.path())).read()
    }

    #[test]
    fn a_secret_reads_the_same_however_it_was_saved() {
        for text in ["sé c ", "sé c \n", "\u{feff}sé c \r\n\r\n"] {
            assert_eq!(read(text.as_bytes()).unwrap(), "sé c ");
        }
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            let utf16: Vec<u8> = "\u{feff}sé c \r\n".encode_utf16().flat_map(to_bytes).collect();
            assert_eq!(read(&utf16).unwrap(), "sé c ");
        }
    }

    #[test]
    fn an_empty_or_malformed_file_is_an_error() {
        assert!(read(b"\n").unwrap_err().to_string().ends_with("the file is empty"));
        let latin_1: &[u8] = b"caf\xe9";
        let truncated_utf16 = b"\xff\xfea\0b";
        let unpaired_surrogate = b"\xff\xfe\0\xd8a\0";
        for bytes in [latin_1, truncated_utf16, unpaired_surrogate] {
            assert!(read(bytes).unwrap_err().to_string().ends_with("save it as UTF-8"));
        }
    }
}
