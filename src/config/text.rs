//! Reading the text files that people write, and pointing at a place in one.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail};

/// The largest settings, schema or manifest file.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// UTF-8, or what a byte-order mark says.
pub fn as_utf8(bytes: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

pub fn read_text(file: &Path) -> anyhow::Result<String> {
    let mut text = String::new();
    let read =
        std::fs::File::open(file).and_then(|opened| as_utf8(opened).take(MAX_FILE_BYTES + 1).read_to_string(&mut text));
    if read.with_context(|| format!("cannot read {}", file.display()))? as u64 > MAX_FILE_BYTES {
        bail!("{} is larger than 16 MiB", file.display());
    }
    Ok(text)
}

/// `file:line:column: message`.
pub fn located(file: &str, text: &str, span: Option<std::ops::Range<usize>>, message: &str) -> String {
    let before = text.get(..span.map_or(0, |span| span.start)).unwrap_or(text);
    let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
    format!("{file}:{}:{column}: {message}", before.matches('\n').count() + 1)
}
