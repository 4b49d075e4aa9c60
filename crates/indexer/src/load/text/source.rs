//! A file as lines of text, whatever its compression, encoding and line ends.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::load::{Options, Problem, Progress, Watch};

/// For a line, and for a record of several lines.
pub const LONGEST_RECORD: usize = 64 << 20;
const BUFFER_BYTES: usize = 1 << 16;

pub struct Source {
    path: PathBuf,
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
        let mut source = Self { path: path.into(), encoding: UTF_8, watch: watch.clone() };
        let mut head = Vec::new();
        source.bytes()?.0.take(1024).read_to_end(&mut head)?;
        if let Some(kind) = binary_kind(&head) {
            return Err(Problem::Content(format!("it is {kind}")));
        }
        let declared = Encoding::for_bom(&head).map(|(encoding, _)| encoding);
        source.encoding = match declared.or(options.encoding.map(|e| e.0)).or(utf16(&head)) {
            Some(encoding) => encoding,
            None => source.guess_encoding()?,
        };
        Ok(source)
    }

    pub fn lines(&self, pass: Pass) -> Result<Lines, Problem> {
        let (bytes, file) = self.bytes()?;
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(self.encoding).filter(|&encoding| encoding != UTF_8))
            .utf8_passthru(true)
            .build(bytes);
        Ok(Lines {
            reader: BufReader::with_capacity(BUFFER_BYTES, Box::new(decoded)),
            encoding: self.encoding,
            number: 0,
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

    /// The lines that are not ASCII decide. Only Windows-1252 is taken on a guess.
    fn guess_encoding(&self) -> Result<&'static Encoding, Problem> {
        let mut lines = self.lines(Pass::Check)?;
        let (mut sample, mut first) = (Vec::new(), None);
        while let Some((bytes, _)) = lines.next_bytes()? {
            if bytes.is_ascii() {
                continue;
            }
            if first.is_none() && str::from_utf8(&bytes).is_ok() {
                return Ok(UTF_8);
            }
            first.get_or_insert(lines.number);
            sample.extend(bytes.into_iter().chain([b'\n']));
            if sample.len() > BUFFER_BYTES {
                break;
            }
        }
        let Some(line) = first else { return Ok(UTF_8) };

        let mut detector = chardetng::EncodingDetector::new();
        detector.feed(&sample, true);
        let guess = detector.guess(None, false);
        let has_utf8 =
            sample.split(|&byte| byte == b'\n').any(|l| !l.is_empty() && str::from_utf8(l).is_ok());
        if has_utf8 {
            return Err(invalid_text(line, UTF_8));
        }
        if guess.decode(&sample).0 != WINDOWS_1252.decode(&sample).0 {
            let guess = guess.name().to_lowercase();
            let reason =
                format!("the text is not UTF-8; name its encoding, perhaps --encoding {guess}");
            return Err(Problem::at(line, reason));
        }
        self.warn("it is not UTF-8, and is read as Windows-1252; --encoding names another");
        Ok(WINDOWS_1252)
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
    reader: BufReader<Box<dyn Read + Send>>,
    encoding: &'static Encoding,
    number: u64,
    file: File,
    total: u64,
    pass: Pass,
    watch: Watch,
}

impl Lines {
    pub fn next(&mut self) -> Result<Option<Line>, Problem> {
        let Some((bytes, end)) = self.next_bytes()? else { return Ok(None) };
        // A decoder puts U+FFFD for what it cannot read.
        let mut text = String::from_utf8(bytes)
            .ok()
            .filter(|text| self.encoding == UTF_8 || !text.contains('\u{fffd}'))
            .ok_or_else(|| invalid_text(self.number, self.encoding))?;
        // On any line, since files get joined.
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Ok(Some(Line { number: self.number, text, end }))
    }

    pub fn report(&mut self) -> Result<(), Problem> {
        let (done, total) = (self.file.stream_position()?, self.total);
        self.watch.report(match self.pass {
            Pass::Check => Progress::Checking { done, total },
            Pass::Send => Progress::Sending { done, total },
        })
    }

    fn next_bytes(&mut self) -> Result<Option<(Vec<u8>, &'static str)>, Problem> {
        let mut line = Vec::new();
        let end = loop {
            if self.reader.buffer().is_empty() {
                self.report()?;
            }
            let buffer = self.reader.fill_buf()?;
            let found = memchr::memchr2(b'\n', b'\r', buffer);
            let length = found.unwrap_or(buffer.len());
            line.extend_from_slice(&buffer[..length]);
            let mark = buffer.get(length).copied();
            self.reader.consume(length + usize::from(mark.is_some()));
            match mark {
                _ if line.len() > LONGEST_RECORD => {
                    let reason = "the line is over 64 MiB; put each record on a line of its own";
                    return Err(Problem::at(self.number + 1, reason));
                }
                Some(b'\n') => break "\n",
                Some(_) if self.reader.fill_buf()?.starts_with(b"\n") => {
                    self.reader.consume(1);
                    break "\r\n";
                }
                Some(_) => break "\r",
                None if length > 0 => {}
                None if line.is_empty() => return Ok(None),
                None => break "",
            }
        };
        self.number += 1;
        Ok(Some((line, end)))
    }
}

fn invalid_text(line: u64, encoding: &'static Encoding) -> Problem {
    let name = encoding.name();
    Problem::at(line, format!("this line is not {name}; mend it, or name the file's --encoding"))
}

/// Without a byte-order mark, UTF-16 shows by the zero byte of each ASCII character.
fn utf16(head: &[u8]) -> Option<&'static Encoding> {
    let zeros = |offset| head.iter().skip(offset).step_by(2).filter(|&&byte| byte == 0).count();
    let many = head.len() / 8;
    match (zeros(0) > many, zeros(1) > many) {
        (false, true) => Some(UTF_16LE),
        (true, false) => Some(UTF_16BE),
        _ => None,
    }
}

fn binary_kind(head: &[u8]) -> Option<&'static str> {
    let kinds: [(&[u8], _); 7] = [
        (b"PK\x03\x04", "a zip archive or a workbook; unpack it, or save it as CSV"),
        (b"\xd0\xcf\x11\xe0", "a workbook; save it as CSV"),
        (b"PAR1\x15", "a Parquet file; end its name in .parquet"),
        (b"\x28\xb5\x2f\xfd", "compressed with zstd; unpack it, or use gzip"),
        (b"\xfd7zXZ", "compressed with xz; unpack it, or use gzip"),
        (b"\xff\xfe\0\0", "in UTF-32; save it as UTF-8"),
        (b"\0\0\xfe\xff", "in UTF-32; save it as UTF-8"),
    ];
    kinds.into_iter().find(|(magic, _)| head.starts_with(magic)).map(|(_, kind)| kind)
}
