//! The JSON walker.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiter::{Jiter, JiterError, JiterErrorType, JsonErrorType, Peek};

use super::tree::{Held, NodeId, Tree};
use super::{Fault, MAX_DEPTH};
use crate::domain::record::Header;
use crate::domain::value::ValueType;

#[derive(Clone, Copy)]
enum Stop {
    Fault(Fault),
    HalfCharacter,
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<JiterError> for Stop {
    #[cold]
    fn from(error: JiterError) -> Self {
        match error.error_type {
            JiterErrorType::JsonError(
                JsonErrorType::LoneLeadingSurrogateInHexEscape | JsonErrorType::UnexpectedEndOfHexEscape,
            ) => Self::HalfCharacter,
            _ => Self::Fault(Fault::NotJson),
        }
    }
}

pub fn walk(bytes: &[u8], headers: &[Header], tree: &mut Tree) -> Result<(), Fault> {
    let bytes = without_mark(bytes);
    let walked = match message(bytes, headers, tree) {
        Err(Stop::HalfCharacter) => message(&without_surrogates(bytes), headers, tree),
        walked => walked,
    };
    walked.map_err(|stop| if let Stop::Fault(fault) = stop { fault } else { Fault::NotJson })
}

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
}

pub fn starts_container(bytes: &[u8]) -> bool {
    matches!(without_mark(bytes).trim_ascii_start(), [b'{' | b'[', ..])
}

/// Takes the content of a string that has just been visited, in any format.
///
/// An envelope may hold its event as JSON text: CloudEvents in base64, and Debezium for MongoDB plainly.
pub fn string(tree: &mut Tree, node: NodeId, text: &[u8]) -> Result<(), Fault> {
    if !tree.holds_event(node) {
        tree.text(node, text);
        return Ok(());
    }
    let decoded = BASE64_STANDARD.decode(text);
    let text = decoded.as_deref().unwrap_or(text);
    if starts_container(text) {
        match document(&without_surrogates(without_mark(text)), tree, node) {
            Ok(()) => tree.saw_through(node),
            Err(Stop::Fault(Fault::TooManyPaths)) => return Err(Fault::TooManyPaths),
            // The envelope may be a wrong guess, and this an ordinary string.
            Err(_) => tree.opaque += 1,
        }
    }
    Ok(())
}

/// Producers that cut a string short can leave half an emoji. The grammar allows that, and consumers accept it.
fn without_surrogates(bytes: &[u8]) -> Vec<u8> {
    let mut mended = bytes.to_vec();
    let mut index = 0;
    while index < mended.len() {
        if let [b'\\', b'u', first @ (b'd' | b'D'), b'8' | b'9' | b'a'..=b'f' | b'A'..=b'F', ..] = &mut mended[index..]
        {
            *first = b'e';
        }
        index += if mended[index] == b'\\' { 2 } else { 1 };
    }
    mended
}

fn message(bytes: &[u8], headers: &[Header], tree: &mut Tree) -> Result<(), Stop> {
    let top = tree.begin(headers);
    document(bytes, tree, top)
}

fn document(bytes: &[u8], tree: &mut Tree, top: NodeId) -> Result<(), Stop> {
    // Python writes NaN and Infinity unless told not to.
    let mut json = Jiter::new(bytes).with_allow_inf_nan();
    let peek = json.peek()?;
    value(&mut json, peek, tree, top, 0)?;
    Ok(json.finish()?)
}

#[inline(always)]
fn value(json: &mut Jiter, peek: Peek, tree: &mut Tree, node: NodeId, depth: usize) -> Result<(), Stop> {
    match peek {
        Peek::String => {
            tree.visit(node, ValueType::String, Held::Value);
            if tree.wants_value(node) {
                text(json, tree, node)?;
            } else {
                json.known_bytes()?;
            }
        }
        Peek::Object => object(json, tree, node, depth)?,
        Peek::Array => array(json, tree, node, depth)?,
        Peek::Null => {
            json.known_null()?;
            tree.visit(node, ValueType::Null, Held::Null);
        }
        Peek::True | Peek::False => {
            json.known_bool(peek)?;
            tree.visit(node, ValueType::Boolean, Held::Value);
        }
        _ => {
            // The digits are never converted, so no number is too large and none is rounded.
            let digits = json.known_number_bytes(peek)?;
            let whole = digits.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-');
            tree.visit(node, if whole { ValueType::Integer } else { ValueType::Number }, Held::Value);
            if tree.wants_value(node) {
                tree.number(node, digits);
            }
        }
    }
    Ok(())
}

fn text(json: &mut Jiter, tree: &mut Tree, node: NodeId) -> Result<(), Stop> {
    let start = json.current_index();
    let raw = json.known_bytes()?;
    if raw.contains(&b'\\') {
        // Whether a message decodes must not depend on whether its values were looked at.
        if let Ok(text) = Jiter::new(json.slice_to_current(start)).next_str() {
            string(tree, node, text.as_bytes())?;
        }
    } else {
        string(tree, node, raw)?;
    }
    Ok(())
}

fn object(json: &mut Jiter, tree: &mut Tree, node: NodeId, depth: usize) -> Result<(), Stop> {
    if depth >= MAX_DEPTH {
        return Err(Fault::TooDeep.into());
    }
    tree.visit(node, ValueType::Object, Held::Value);
    let mut previous = None;
    let mut next = json.next_object_bytes()?;
    while let Some(key) = next {
        let child = match tree.expected(node, previous, key) {
            Some(child) => child,
            None => unexpected(tree, node, previous, key)?,
        };
        previous = Some(child);
        let peek = json.peek()?;
        if tree.ignores(child) {
            json.known_skip(peek)?;
        } else {
            value(json, peek, tree, child, depth + 1)?;
        }
        next = json.next_key_bytes()?;
    }
    Ok(())
}

#[inline(never)]
fn unexpected(tree: &mut Tree, node: NodeId, previous: Option<NodeId>, written: &[u8]) -> Result<NodeId, Stop> {
    if written.contains(&b'\\') {
        let quoted = [b"\"", written, b"\""].concat();
        return Ok(tree.child(node, previous, Jiter::new(&quoted).next_str()?)?);
    }
    Ok(tree.child(node, previous, std::str::from_utf8(written).map_err(|_| Fault::NotJson)?)?)
}

fn array(json: &mut Jiter, tree: &mut Tree, node: NodeId, depth: usize) -> Result<(), Stop> {
    if depth >= MAX_DEPTH {
        return Err(Fault::TooDeep.into());
    }
    tree.visit(node, ValueType::Array, Held::Value);
    let mut next = json.known_array()?;
    while let Some(peek) = next {
        let element = tree.element(node)?;
        value(json, peek, tree, element, depth + 1)?;
        next = json.array_step()?;
    }
    Ok(())
}
