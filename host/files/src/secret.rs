use bytesize::ByteSize;

use crate::{FileError, NamedFile, read_text};

const MAX_FILE: ByteSize = ByteSize::kib(64);

/// It has no `Debug`, so that it cannot slip into a log.
#[derive(Clone, PartialEq, Eq)]
pub enum Secret {
    Text(String),
    /// Read at each use, so a change counts at once.
    File(NamedFile),
}

impl Secret {
    /// Line ends after it are not part of it. Spaces are.
    pub fn read(&self) -> Result<String, FileError> {
        let file = match self {
            Self::Text(text) => return Ok(text.clone()),
            Self::File(file) => file,
        };
        let text = read_text(&file.path, MAX_FILE).map_err(|error| file.refuse(error))?;
        match text.trim_end_matches(['\r', '\n']) {
            "" => Err(file.refuse("it is empty")),
            secret => Ok(secret.to_owned()),
        }
    }
}

#[test]
fn a_secret_reads_the_same_however_it_was_saved() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |bytes: &[u8]| {
        std::fs::write(&file, bytes).unwrap();
        Secret::File(NamedFile::new("--secret", file.path())).read()
    };
    let utf16: Vec<u8> = "\u{feff}sé c \r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in ["sé c ".as_bytes(), "sé c \n".as_bytes(), "\u{feff}sé c \r\n\r\n".as_bytes(), &utf16] {
        assert_eq!(read(bytes).unwrap(), "sé c ");
    }
    assert!(read(b"\n").unwrap_err().to_string().ends_with("it is empty"));
    assert!(read(b"caf\xe9").unwrap_err().to_string().ends_with("save it as UTF-8"));
}
