//! A file as lines of text, whatever its compression, encoding and line ends.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use flate2::read::MultiGzDecoder;

use crate::limits::LONGEST_RECORD;
use crate::{Options, Problem, Progress, Watch};

const BUFFER_BYTES: usize = 1 << 16;

pub struct Source {
    path: PathBuf,
    /// Used unless the file has a byte-order mark.
    encoding: &'static Encoding,
    watch: Watch,
}

#[derive(Clone, Copy)]
pub enum Pass {
    Check,
    Send,
}

impl Source {
    pub fn open(path: &Path, options: &Options, watch: &Watch) -> Result<Self, Problem> {
        let encoding = options.encoding.map_or(UTF_8, |encoding| encoding.0);
        let source = Self { path: path.into(), encoding, watch: watch.clone() };
        let mut head = Vec::new();
        source.bytes()?.0.take(8).read_to_end(&mut head)?;
        match binary_kind(&head) {
            Some(kind) => Err(Problem::Content(format!("it is {kind}"))),
            None => Ok(source),
        }
    }

    pub fn lines(&self, pass: Pass) -> Result<Lines, Problem> {
        let (bytes, file) = self.bytes()?;
        Ok(Lines {
            bytes: BufReader::with_capacity(BUFFER_BYTES, bytes),
            decoder: self.encoding.new_decoder(),
            decoded: String::with_capacity(BUFFER_BYTES),
            position: 0,
            ahead: Ahead::Bytes,
            number: 0,
            has_had_text: false,
            total: file.metadata()?.len(),
            file,
            pass,
            watch: self.watch.clone(),
        })
    }

    pub fn warn(&self, message: impl Display) {
        tracing::warn!("{}: {message}", self.path.display());
    }

    /// Also returns a handle that tells how far the stored file has been read.
    fn bytes(&self) -> io::Result<(Box<dyn Read + Send>, File)> {
        let mut file = File::open(&self.path)?;
        let mut magic = Vec::new();
        (&mut file).take(2).read_to_end(&mut magic)?;
        file.rewind()?;
        let handle = file.try_clone()?;
        match magic == [0x1f, 0x8b] {
            true => Ok((Box::new(MultiGzDecoder::new(file)), handle)),
            false => Ok((Box::new(file), handle)),
        }
    }
}

#[derive(Default)]
pub struct Line {
    pub number: u64,
    pub text: String,
    /// The line break, as it was written.
    pub end: &'static str,
}

pub struct Lines {
    bytes: BufReader<Box<dyn Read + Send>>,
    decoder: Decoder,
    decoded: String,
    /// How much of `decoded` is used up.
    position: usize,
    ahead: Ahead,
    number: u64,
    has_had_text: bool,
    file: File,
    total: u64,
    pass: Pass,
    watch: Watch,
}

/// What follows the text that is decoded.
#[derive(PartialEq)]
enum Ahead {
    Bytes,
    Malformed,
    End,
}

impl Lines {
    pub fn next(&mut self) -> Result<Option<Line>, Problem> {
        let mut text = String::new();
        let end = loop {
            let rest = self.fill()?;
            let length = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
            let mark = rest.as_bytes().get(length).copied();
            if text.len() + length > LONGEST_RECORD {
                let reason = "the line is over 64 MiB; put each record on a line of its own";
                return Err(Problem::at(self.number + 1, reason));
            }
            text += &rest[..length];
            self.position += length + usize::from(mark.is_some());
            match mark {
                Some(b'\n') => break "\n",
                Some(_) if self.fill()?.starts_with('\n') => {
                    self.position += 1;
                    break "\r\n";
                }
                Some(_) => break "\r",
                None if length > 0 => {}
                None if self.ahead == Ahead::Malformed => return Err(self.undecodable()),
                None if text.is_empty() => return Ok(None),
                None => break "",
            }
        };
        // No header holds a NUL. Unmarked UTF-16 is full of them, and can be valid UTF-8.
        if !self.has_had_text && text.contains('\0') {
            return Err(self.undecodable());
        }
        self.has_had_text |= !text.is_empty();
        // A byte-order mark may start any line, since people concatenate files.
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        self.number += 1;
        Ok(Some(Line { number: self.number, text, end }))
    }

    pub fn report(&mut self) -> Result<(), Problem> {
        let (done, total) = (self.file.stream_position()?, self.total);
        self.watch.report(match self.pass {
            Pass::Check => Progress::Checking { done, total },
            Pass::Send => Progress::Sending { done, total },
        })
    }

    /// The text that is not used up. It is empty only if no more can be decoded.
    fn fill(&mut self) -> Result<&str, Problem> {
        while self.position == self.decoded.len() && self.ahead == Ahead::Bytes {
            self.report()?;
            self.decoded.clear();
            self.position = 0;
            let bytes = self.bytes.fill_buf()?;
            let is_last = bytes.is_empty();
            let (result, read) = self.decoder.decode_to_string_without_replacement(
                bytes,
                &mut self.decoded,
                is_last,
            );
            self.bytes.consume(read);
            self.ahead = match result {
                DecoderResult::Malformed(..) => Ahead::Malformed,
                DecoderResult::InputEmpty if is_last => Ahead::End,
                _ => Ahead::Bytes,
            };
        }
        Ok(&self.decoded[self.position..])
    }

    fn undecodable(&self) -> Problem {
        Problem::Undecodable { line: self.number + 1, encoding: self.decoder.encoding().name() }
    }
}

fn binary_kind(head: &[u8]) -> Option<&'static str> {
    let kinds: [(&[u8], _); 5] = [
        (b"PK\x03\x04", "a zip archive or a workbook; unpack it, or save it as CSV"),
        (b"\xd0\xcf\x11\xe0", "a workbook; save it as CSV"),
        (b"PAR1\x15", "a Parquet file; end its name in .parquet"),
        (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it, or use gzip"),
        (b"\xfd7zXZ", "compressed with xz; unpack it, or use gzip"),
    ];
    kinds.into_iter().find(|(magic, _)| head.starts_with(magic)).map(|(_, kind)| kind)
}
